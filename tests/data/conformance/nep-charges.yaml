potential: ../nep/models/synthetic_charge1.txt
elements: [O, H]
spacing: 2.6
periodic: false
