"""Particle-mesh Ewald beside LAMMPS's PPPM and GROMACS's PME: molten NaCl on one core.

usage: python tests/bench/electrostatics.py [verlitz] [lammps] [gromacs] [sizes] [splines]

Each peer gets the coarsest mesh whose measured force error meets the accuracy, and is timed with
several cutoffs and orders. GROMACS runs if `gmx`, or $GMX, is found; take conda-forge's.
"""

import os
import sys
import tempfile
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

sys.path.insert(1, str(Path(__file__).resolve().parents[1] / "support"))

import ase.io  # noqa: E402
import h5py  # noqa: E402
import numpy as np  # noqa: E402
from ase import Atoms  # noqa: E402
from ase.build import bulk  # noqa: E402
from classical_peers import GROMACS, KJ_PER_MOL, Array, execute, number_after  # noqa: E402
from ewald import BORN_MAYER, COULOMB, IONS, SALT  # noqa: E402
from harness import command_line  # noqa: E402
from scipy.special import erfc  # noqa: E402

ACCURACY, CUTOFF, TEMPERATURE, TIMESTEP = 1e-5, 9.0, 1400, 2.0
LJ: dict[str, Any] = SALT | {"cutoff": CUTOFF, "shift": True}
MESHES = [24, 30, 32, 36, 40, 45, 48, 54, 60, 64, 72, 80, 90, 96, 100, 108, 120, 128, 144, 160]
QUIET = {
    "trajectory_every": 0,
    "checkpoint_every": 0,
    "seed": 1,
    "device": "cpu",
    "overwrite": True,
}


@dataclass
class Split:
    cutoff: float
    alpha: float
    order: int
    mesh: int = 0
    option: str = ""  # LAMMPS's way to differentiate


def melt() -> Atoms:
    """1,728 ions at 1.55 g/cm³."""
    ase.io.write("crystal.xyz", bulk("NaCl", "rocksalt", 6.3, cubic=True).repeat(6))
    stages = [{"temperature": 4000, "steps": 1500}, {"temperature": TEMPERATURE, "steps": 1500}]
    keys = {"ensemble": "langevin", "timestep": TIMESTEP, "stages": stages} | QUIET
    execute(command_line("md", structure="crystal.xyz", potential=[LJ, IONS], **keys))
    hot = ase.io.read("md.final.xyz")
    assert isinstance(hot, Atoms)
    positions = hot.get_positions(wrap=True).round(4)
    atoms = Atoms(hot.symbols, positions, cell=hot.cell, pbc=True)
    atoms.set_initial_charges(np.where(atoms.symbols == "Na", 1, -1))
    return atoms


def verlitz_forces(atoms: Atoms, accuracy: float, precision: str) -> Array:
    """From the engine that runs dynamics."""
    ase.io.write("in.xyz", atoms)
    potential = [LJ, IONS | {"accuracy": accuracy}]
    keys = QUIET | {"trajectory_every": 1, "trajectory_forces": True, "precision": precision}
    execute(command_line("md", structure="in.xyz", potential=potential, steps=1, **keys))
    with h5py.File("md.h5md") as file:
        forces: Array = file["particles/trajectory/forces/value"][0]
    return forces


def verlitz_rate(atoms: Atoms, potential: Any, steps: int) -> float:
    ase.io.write("in.xyz", atoms)
    keys = {"temperature": TEMPERATURE, "timestep": TIMESTEP, "thermo_every": 100} | QUIET
    text, _ = execute(
        command_line("md", structure="in.xyz", potential=potential, steps=steps, **keys)
    )
    return number_after(r"(\d+) atom-steps/s, ", text)


def lammps(atoms: Atoms, split: Split, steps: int) -> tuple[Array, float]:
    """The forces if there are no steps, and else the atom-steps in a second."""
    ase.io.write(
        "in.data", atoms, "lammps-data", specorder=["Na", "Cl"], masses=True, atom_style="charge"
    )
    dump = "dump f all custom 1 forces fx fy fz\ndump_modify f sort id format float %.12g"
    Path("in.lammps").write_text(
        f"""units metal
atom_style charge
read_data in.data
pair_style lj/cut/coul/long {CUTOFF} {split.cutoff}
pair_modify shift yes mix arithmetic
pair_coeff 1 1 {LJ["epsilon"]["Na"]} {LJ["sigma"]["Na"]}
pair_coeff 2 2 {LJ["epsilon"]["Cl"]} {LJ["sigma"]["Cl"]}
kspace_style pppm {ACCURACY}
kspace_modify gewald {split.alpha} order {split.order} diff {split.option}
kspace_modify mesh {split.mesh} {split.mesh} {split.mesh}
neighbor 1 bin
neigh_modify every 1 delay 0 check yes
velocity all create {TEMPERATURE} 1 dist gaussian
timestep {TIMESTEP / 1000}
fix 1 all nve
{"" if steps else dump}
run {steps}
"""
    )
    text, _ = execute(["lmp", "-sf", "opt", "-log", "none", "-in", "in.lammps"])
    rate = len(atoms) * steps / number_after(r"Loop time of (\S+)", text) if steps else 0
    return np.loadtxt("forces", skiprows=9), rate


def write_for_gromacs(atoms: Atoms) -> None:
    rows = "".join(f"{x:15.9f}{y:15.9f}{z:15.9f}\n" for x, y, z in atoms.positions / 10)
    box = "".join(f"{side / 10:15.9f}" for side in atoms.cell.lengths())
    Path("conf.g96").write_text(f"TITLE\nsalt\nEND\nPOSITIONRED\n{rows}END\nBOX\n{box}\nEND\n")
    types = "".join(
        f"{name} {mass} 0 A {LJ['sigma'][name] / 10} {LJ['epsilon'][name] * KJ_PER_MOL}\n"
        for name, mass in (("Na", 22.99), ("Cl", 35.45))
    )
    Path("topol.top").write_text(
        f"""[ defaults ]
1 2
[ atomtypes ]
{types}[ moleculetype ]
NaCl 0
[ atoms ]
1 Na 1 Na Na 1 1
2 Cl 1 Cl Cl 2 -1
[ system ]
salt
[ molecules ]
NaCl {len(atoms) // 2}
"""
    )


def gromacs(atoms: Atoms, split: Split, steps: int) -> tuple[Array, float]:
    """Likewise, with GROMACS's default tolerance for missed pairs."""
    write_for_gromacs(atoms)
    meshes = "".join(f"fourier-n{axis} = {split.mesh}\n" for axis in "xyz")
    Path("grompp.mdp").write_text(
        f"""nsteps = {steps}
dt = {TIMESTEP / 1000}
coulombtype = PME
rvdw = {CUTOFF / 10}
rcoulomb = {split.cutoff / 10}
ewald-rtol = {erfc(split.alpha * split.cutoff)}
pme-order = {split.order}
{meshes}nstcalcenergy = 100
nstlog = 0
nstfout = {int(not steps)}
gen-vel = yes
gen-temp = {TEMPERATURE}
gen-seed = 1
"""
    )
    gmx = [str(GROMACS), "-nobackup"]
    execute([*gmx, "grompp", "-c", "conf.g96", "-maxwarn", "3"])
    options = ["-nb", "cpu", "-ntmpi", "1", "-ntomp", "1", "-notunepme", "-noconfout"]
    text, _ = execute([*gmx, "mdrun", *options, *["-resethway"] * bool(steps)])
    if steps:
        day = number_after(r"Performance: +(\S+)", text)  # ns
        return np.zeros(0), len(atoms) * day * 1e6 / TIMESTEP / 86400
    # A file of forces alone ends with them, as big-endian floats in kJ/mol/nm.
    forces = np.frombuffer(Path("traj.trr").read_bytes()[-12 * len(atoms) :], ">f4")
    return forces.reshape(-1, 3).astype(float) / (10 * KJ_PER_MOL), 0


def error_of(forces: Array, exact: Array) -> float:
    return float(np.sqrt(((forces - exact) ** 2).sum(axis=1).mean()) / COULOMB)


def split_for(atoms: Atoms, cutoff: float, order: int, option: str = "") -> Split:
    """The pairs get half of the squared error, by Kolafa and Perram's estimate."""
    density = len(atoms) / atoms.get_volume()
    decays = np.log(2 * np.sqrt(2 * density / cutoff) / ACCURACY)
    return Split(cutoff, float(np.sqrt(decays) / cutoff), order, option=option)


Peer = Callable[[Atoms, Split, int], tuple[Array, float]]


def time_peer(peer: Peer, small: Atoms, exact: Array, split: Split, steps: int) -> None:
    """The mesh is chosen on the small cell, and doubled with it."""

    def error(mesh: int) -> float:
        return error_of(peer(small, replace(split, mesh=mesh), 0)[0], exact)

    meshes = sorted({mesh // 2 for mesh in MESHES if mesh % 2 == 0})
    mesh = meshes[
        min(bisect_left(meshes, True, key=lambda n: error(n) <= ACCURACY), len(meshes) - 1)
    ]
    found = error(mesh)
    _, rate = peer(small.repeat(2), replace(split, mesh=2 * mesh), steps)
    setting = f"cutoff {split.cutoff:g}, order {split.order}, mesh {2 * mesh} {split.option}"
    print(f"| {peer.__name__} | {setting} | {found:.1e} | {rate / 1e6:.3f} |", flush=True)


def main(parts: list[str]) -> None:
    small = melt()
    exact = verlitz_forces(small, 1e-9, "double")
    print("| Program | Setting | Force error | Million atom-steps/s |\n| --- | --- | --- | --- |")
    for accuracy in (1e-4, 3e-5, ACCURACY, 1e-6) * ("verlitz" in parts):
        error = error_of(verlitz_forces(small, accuracy, "mixed"), exact)
        rate = verlitz_rate(small.repeat(2), [LJ, IONS | {"accuracy": accuracy}], 300)
        print(f"| verlitz | accuracy {accuracy:g} | {error:.1e} | {rate / 1e6:.3f} |", flush=True)
    for cutoff, order, option in [(9, 5, "ik"), (9, 7, "ik"), (9, 7, "ad"), (11, 5, "ad")] * (
        "lammps" in parts
    ):
        time_peer(lammps, small, exact, split_for(small, cutoff, order, option), 30)
    for cutoff, order in product([9, 11, 13] * bool(GROMACS and "gromacs" in parts), [4, 5]):
        time_peer(gromacs, small, exact, split_for(small, cutoff, order), 200)
    for repeat in [1, 2, 4, (8, 8, 9)] * ("sizes" in parts):
        atoms = small.repeat(repeat)
        rate = verlitz_rate(atoms, [LJ, IONS], max(4000000 // len(atoms), 12))
        print(f"| verlitz | {len(atoms)} atoms | | {rate / 1e6:.3f} |", flush=True)
    if "splines" in parts:
        rate = verlitz_rate(small.repeat(2), [BORN_MAYER | {"cutoff": CUTOFF}, IONS], 300)
        print(f"| verlitz | Born-Mayer-Huggins | | {rate / 1e6:.3f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(sys.argv[1:] or ["verlitz", "lammps", "gromacs", "sizes", "splines"])
