# Cools barium titanate through its ferroelectric transitions, with the polarisation from the Born
# charges of a qNEP model. That counts from the first structure, which is centrosymmetric. The model
# is not shipped; docs/spectra.md says where to get it.
#     verlitz md batio3_polarisation.yaml potential=qnep_mode1_batio3.txt output=batio3
#     verlitz analyze batio3.h5md kind=polarisation stage=2 bins=20 output=polarisation
structure: {input: batio3.xyz, repeat: [5, 5, 5]}
ensemble: npt
barostat: flexible
timestep: 2 # fs
dipole: true
thermo_every: 25
trajectory_every: 0
stages:
  - {temperature: 450, steps: 1000}
  - {temperature: [450, 50], steps: 20000}
