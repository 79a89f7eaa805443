potential:
  - {kind: coulomb, cutoff: 5.5, charges: {Li: 1, Mg: 1.2, O: -1.2}}
  - kind: buckingham
    cutoff: 5
    pairs:
      Mg-O: {a: 821.6, rho: 0.3242}
      O-O: {a: 22764, rho: 0.149, c: 27.88}
elements: [Li, Mg, O]
spacing: 2.8
cluster_virials: false
mesh_error: 1e-5
