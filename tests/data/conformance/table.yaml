potential: cubic.table
elements: [Ar]
spacing: 2.5
cluster_virials: false
