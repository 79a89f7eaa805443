potential: {kind: morse, cutoff: 4.5, pairs: {Cu-Cu: {d0: 0.34, alpha: 1.36, r0: 2.87}}}
elements: [Cu]
spacing: 2.5
cluster_virials: false
