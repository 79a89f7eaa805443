"""Relaxes a gold particle with ASE, heats it, and finds the lowest levels of a matrix."""

import scipy.sparse
import verlitz
from ase.cluster import Icosahedron
from ase.optimize import LBFGS
from verlitz.ase import Verlitz

atoms = Icosahedron("Au", 3)
atoms.calc = Verlitz(potential="gold")
LBFGS(atoms, logfile=None).run(fmax=0.001)
print(f"relaxed {atoms.get_potential_energy():.6f} eV")

end = atoms.calc.md(atoms, ensemble="nvt", temperature=600, timestep=5, steps=200)
print(f"heated {end['potential_energy']:.6f} eV")

chain = scipy.sparse.diags_array([-1.0, -1.0], offsets=[-1, 1], shape=(200, 200))
print("chain", *verlitz.levels(chain, 4).energies)
