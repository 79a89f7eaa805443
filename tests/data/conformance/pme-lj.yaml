potential:
  kind: lj
  epsilon: {Na: 0.015, Cl: 0.005}
  sigma: {Na: 2.2, Cl: 2.9}
  cutoff: 5
  coulomb: pme
  accuracy: 1e-4
  charges: {Na: 1, Cl: -1}
elements: [Na, Cl]
spacing: 2.8
cluster_virials: false
mesh_error: 1e-4
