# The thermal expansion of bulk gold, heated slowly at zero pressure.
#   verlitz plot md.h5md stage=3 x=temperature y=strain_xx
structure: {shape: fcc, element: Au, cells: 4}
potential: gold
timestep: 5 # fs
ensemble: npt
pressure: 0 # GPa
thermo_every: 50
stages:
  - relax: {cell: true}
  - {temperature: 100, steps: 2000}
  - {temperature: [100, 700], steps: 30000}
