potential:
  kind: buckingham
  cutoff: 5.5
  shift: true
  pairs:
    Mg-Mg: {a: 300, rho: 0.3}
    Mg-O: {a: 821.6, rho: 0.3242, cutoff: 4.5}
    O-O: {a: 22764, rho: 0.149, c: 27.88, d: 5}
elements: [Mg, O]
spacing: 2.3
cluster_virials: false
