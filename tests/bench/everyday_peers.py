"""What a user would otherwise write in Python, as whole commands for everyday.py.

usage: everyday_peers.py FUNCTION [ARGUMENT ...]

Each function imports only what it needs, since that counts towards its time.
"""

import sys
import warnings
from typing import Any


def build(cells: str) -> None:
    from ase.build import bulk

    bulk("Au", cubic=True).repeat(int(cells)).write("peer.xyz")


def calculator(model: str) -> Any:
    from calorine.calculators import CPUNEP

    return CPUNEP(model)


def evaluate(path: str, model: str) -> None:
    import ase.io

    nep = calculator(model)
    with open("peer.xyz", "w") as output:
        for atoms in ase.io.iread(path):
            if not atoms.pbc.any():
                atoms.center(vacuum=10)
            atoms.calc = nep
            atoms.get_forces()
            ase.io.write(output, atoms, "extxyz")


def relax(path: str, model: str) -> None:
    import ase.io
    from ase.optimize import LBFGS

    atoms: Any = ase.io.read(path)
    atoms.center(vacuum=10)
    atoms.calc = calculator(model)
    LBFGS(atoms).run(fmax=0.001)
    atoms.write("peer.xyz")


def levels(path: str, target: str = "") -> None:
    """By shift-and-invert about the target, or without one the lowest by plain Lanczos."""
    from scipy.io import mmread
    from scipy.sparse.linalg import eigsh

    matrix = mmread(path).tocsc()
    print(
        eigsh(matrix, 10, sigma=float(target))
        if target
        else eigsh(matrix, 10, which="SA", tol=1e-7)
    )


def universe(name: str) -> Any:
    import MDAnalysis

    return MDAnalysis.Universe(f"{name}.final.xyz", f"{name}.h5md")


def export(name: str, every: str) -> None:
    universe(name).atoms.write("peer.xyz", frames=slice(None, None, int(every)))


def rdf(name: str, every: str) -> None:
    from MDAnalysis.analysis.rdf import InterRDF

    atoms = universe(name).atoms
    InterRDF(atoms, atoms, 200, (0, 8), exclusion_block=(1, 1)).run(step=int(every))


def msd(name: str) -> None:
    from MDAnalysis.analysis.msd import EinsteinMSD

    EinsteinMSD(universe(name), fft=True).run(verbose=False)


def plot_thermo(path: str) -> None:
    import h5py
    from matplotlib.figure import Figure

    figure = Figure()
    names = ["temperature", "potential_energy", "conserved_energy", "pressure"]
    with h5py.File(path) as file:
        for axes, name in zip(figure.subplots(len(names)), names, strict=True):
            axes.plot(file["thermo/time"][:], file[f"thermo/{name}"][:])
    figure.savefig("peer.svg")


def plot_atoms(path: str) -> None:
    import ase.io

    ase.io.write("peer.eps", ase.io.read(path), rotation="20x,30y")


def describe(path: str) -> None:
    import ase.io

    print(ase.io.read(path))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    globals()[sys.argv[1]](*sys.argv[2:])
