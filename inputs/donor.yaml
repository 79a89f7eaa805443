# The six valley states of a phosphorus donor in a box of silicon 6.5 nm wide, and the next four,
# in a field along z. A few seconds on one core:
#
#     verlitz eig inputs/donor.yaml output=donor
structure:
  shape: dot
  cells: 12
  donors: centre
levels: 10
spin_orbit: false
field: [0, 0, 0.01] # V/nm
