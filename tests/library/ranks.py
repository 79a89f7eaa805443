"""Two of three mpi4py ranks share a calculator and a matrix, while the third works alone."""

import numpy as np
import scipy.sparse
import verlitz
from ase.cluster import Icosahedron
from mpi4py import MPI
from verlitz.ase import Verlitz

team = MPI.COMM_WORLD.Split(MPI.COMM_WORLD.rank % 2)
shared, own = Icosahedron("Au", 3), Icosahedron("Au", 3)
shared.calc = Verlitz("gold", communicator=team, device="cpu")
own.calc = Verlitz("gold", device="cpu")
for _ in range(2):
    assert shared.get_potential_energy() == own.get_potential_energy()
    assert np.array_equal(shared.get_forces(), own.get_forces())
    for atoms in shared, own:
        atoms.calc.md(atoms, temperature=300, steps=10, seed=1)
    assert np.array_equal(shared.positions, own.positions)

chain = scipy.sparse.diags_array([-1.0, -1.0], offsets=[-1, 1], shape=(50, 50)).tocsr()
rows = np.array_split(np.arange(50), [7] * (team.size - 1))[team.rank]
found = verlitz.levels(chain[rows], 2, vectors=True, communicator=team)
assert abs(found.energies + 2 * np.cos(np.pi / 51 * np.arange(1, 3))).max() < 1e-10
vectors = np.vstack(team.allgather(found.vectors))
assert abs(chain @ vectors - vectors * found.energies).max() < 1e-8
print("done")
