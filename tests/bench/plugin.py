"""Whole steps of LAMMPS with `pair_style verlitz`, beside `verlitz md`, on one core.

usage: plugin.py [CASE...]

Both run at constant energy, with their default neighbour settings. Each rate is the best
of three runs. The published models are timed if ../shared, or $VERLITZ_SHARED, holds them.
"""

import os
import re
import sys
import tempfile
from pathlib import Path

import ase.io
from ase import Atoms
from ase.build import bulk
from ase.cluster import Icosahedron

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from harness import SHARED, verlitz  # noqa: E402
from lammps_plugin import run  # noqa: E402

NEP, NEQUIX = SHARED / "nep" / "models", SHARED / "equivariant" / "models"


def crystal(element: str, cells: int, other: str | None = None) -> Atoms:
    atoms: Atoms = bulk(element, cubic=True).repeat(cells)
    if other:
        atoms.symbols[::3] = other
    return atoms


def particle() -> Atoms:
    atoms: Atoms = Icosahedron("Au", 6)
    atoms.center(vacuum=10)
    return atoms


CASES: dict[str, tuple[Atoms, str | Path, int, int]] = {
    "gold": (crystal("Au", 8), "gold", 100, 600),
    "particle": (particle(), "gold", 400, 600),
    "unep": (crystal("Ag", 10, "Pd"), NEP / "unep1.txt", 100, 600),
    "melt": (crystal("Ag", 8, "Pd"), NEP / "unep1.txt", 400, 5000),
    "silicon": (crystal("Si", 8), NEP / "si_4body.txt", 100, 600),
    "nequix": (crystal("Si", 3), NEQUIX / "nequix-mp-1.nqx", 15, 600),
    "tersoff": (crystal("Si", 10), Path("/usr/share/lammps/potentials/Si.tersoff"), 200, 600),
    "eam": (crystal("Cu", 12), Path("/usr/share/lammps/potentials/Cu_u3.eam"), 200, 600),
}


def in_lammps(atoms: Atoms, model: str | Path, steps: int, kelvin: int) -> float:
    elements = sorted(set(atoms.symbols))
    ase.io.write("atoms.data", atoms, "lammps-data", specorder=elements, masses=True)
    printed = run(f"""units metal
boundary {"p p p" if atoms.pbc.all() else "f f f"}
read_data atoms.data
pair_style verlitz
pair_coeff * * {model} {" ".join(elements)}
velocity all create {kelvin} 1
timestep 0.002
fix move all nve
run {steps}""")
    return float(re.findall(r"Loop time of (\S+)", printed)[0])


def in_verlitz(atoms: Atoms, model: str | Path, steps: int, kelvin: int) -> float:
    ase.io.write("atoms.xyz", atoms)
    keys = dict(structure="atoms.xyz", potential=model, temperature=kelvin, timestep=2, steps=steps)
    printed = verlitz("md", **keys, ensemble="nve", seed=1, device="cpu", overwrite=True).stdout
    phases = re.findall(r"^(?:forces|neighbours|halo|integration) +([\d.]+)", printed, re.M)
    return sum(map(float, phases))


def main() -> None:
    print(f"{'million atom-steps/s':20} {'atoms':>6} {'LAMMPS':>9} {'verlitz md':>10} {'share':>6}")
    for name in sys.argv[1:] or CASES:
        atoms, model, steps, _ = case = CASES[name]
        if isinstance(model, Path) and not model.exists():
            continue
        times = [(in_lammps(*case), in_verlitz(*case)) for _ in range(3)]
        guest, own = (len(atoms) * steps / min(part) / 1e6 for part in zip(*times, strict=True))
        print(f"{name:20} {len(atoms):6} {guest:9.3g} {own:10.3g} {guest / own:6.0%}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
