# The infrared spectrum of 64 water molecules, from the Born charges of a qNEP model. The model is
# not shipped; docs/spectra.md says where to get it.
#     verlitz md water_infrared.yaml potential=qnep_mode1_water.txt output=water
#     verlitz analyze water.h5md kind=infrared stage=3 output=infrared
structure: {input: water.xyz, repeat: [2, 2, 2]}
timestep: 0.5 # fs
dipole: true
trajectory_every: 0
stages:
  - {ensemble: langevin, temperature: 500, coupling_time: 50, steps: 4000} # melts the lattice
  - {ensemble: nvt, temperature: 300, coupling_time: 200, steps: 6000}
  - {coupling_time: 2000, thermo_every: 6, steps: 40000} # rows 3 fs apart reach 5,500/cm
