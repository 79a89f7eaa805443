"""Reading and writing files beside ASE and SciPy, and the time of one small `eval`.

usage: python tests/bench/files.py [xyz] [formats] [programs] [matrix] [start] [refusals]

Each time is the least of a few runs, from the page cache, without the start of Python or Verlitz.
The last two parts time whole commands. `programs` times nothing: it exchanges files with pymatgen
and OVITO, which are too large for the default tests.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

import ase.io  # noqa: E402
import foreign_files  # noqa: E402
import harness  # noqa: E402
import numpy as np  # noqa: E402
import oversized  # noqa: E402
import scipy.io  # noqa: E402
import scipy.sparse as sparse  # noqa: E402
from ase.spacegroup import Spacegroup  # noqa: E402

TIMER = harness.PROGRAM.parent / "tests" / "bench" / "time_files"
CORES = sorted(os.sched_getaffinity(0))
RANDOM = np.random.default_rng(1)


def least_time(action: Callable[[], Any], runs: int = 3) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def own_times(*paths: str, threads: int = 1) -> Any:
    environment = {**os.environ, "OMP_NUM_THREADS": str(threads)}
    outputs = [subprocess.check_output([TIMER, *paths], env=environment) for _ in range(5)]
    return np.array([output.split() for output in outputs], float).min(axis=0)


def write_frames(path: str, frames: int, atoms: int, with_velocities: bool) -> None:
    columns = "species:S:1:pos:R:3" + ":vel:R:3" * with_velocities
    with open(path, "w") as file:
        for _ in range(frames):
            cell = " ".join(map(repr, (50 * np.eye(3) + RANDOM.random((3, 3))).ravel().tolist()))
            file.write(f'{atoms}\nLattice="{cell}" Properties={columns} pbc="T T T"\n')
            rows = np.hstack(
                [RANDOM.uniform(0, 50, (atoms, 3)), RANDOM.normal(0, 2e-3, (atoms, 3))]
            )
            for row in rows[:, : 3 + 3 * with_velocities].tolist():
                file.write(f"Au {' '.join(map(repr, row))}\n")


def xyz() -> None:
    """Verlitz writes 17 digits and ASE 8 decimals. ASE does not wait for the disk."""
    print(f"ns per atom, ASE {ase.__version__} / Verlitz: read, write; Verlitz's wait for the disk")
    for frames, atoms, velocities in [
        (1, 500_000, False),
        (1, 300_000, True),
        (2000, 147, False),
        (5000, 13, True),
    ]:
        write_frames("in.xyz", frames, atoms, velocities)
        images = ase.io.read("in.xyz", ":")
        peer = np.array(
            [
                least_time(partial(ase.io.read, "in.xyz", ":"), 2),
                least_time(partial(ase.io.write, "ase.xyz", images), 2),
            ]
        )
        own, scale = own_times("in.xyz", "own.xyz"), 1e9 / (frames * atoms)
        cells = [
            f"{a * scale:6.0f} /{b * scale:4.0f} ={a / b:5.1f}x"
            for a, b in zip(peer, own[:2], strict=True)
        ]
        name = f"{frames} x {atoms}{' with velocities' * velocities}"
        print(f"{name:28}", *cells, f"{own[2] * scale:5.0f}", flush=True)


def write_formats() -> dict[str, tuple[str, str]]:
    """Writes the files, and returns each one's description and its format's name in ASE."""
    large = foreign_files.alloy(atoms=200_000, is_upright=True)
    large = large[np.argsort(large.numbers)]
    ase.io.write("POSCAR", large, direct=True)
    ase.io.write("p1.cif", large[::200])
    large.set_velocities(RANDOM.normal(0, 0.03, (len(large), 3)))
    ase.io.write("a.data", large, "lammps-data", masses=True, velocities=True)
    ase.io.write("XDATCAR", 500 * [large[::1000]])
    Path("OUTCAR").write_text(
        foreign_files.outcar_start(frame := foreign_files.labelled(1, atoms=200))
        + 300 * foreign_files.outcar_step(frame, 1, iterations=12)
    )
    for path, frames, atoms in ("one.dump", 1, len(large)), ("many.dump", 500, 200):
        with open(path, "w") as file:
            for step in range(frames):
                file.write(f"ITEM: TIMESTEP\n{step}\nITEM: NUMBER OF ATOMS\n{atoms}\n")
                file.write("ITEM: BOX BOUNDS pp pp pp\n" + 3 * "0 50\n")
                file.write("ITEM: ATOMS id type element x y z vx vy vz\n")
                rows = np.c_[RANDOM.permutation(atoms) + 1, RANDOM.uniform(0, 50, (atoms, 6))]
                np.savetxt(file, rows, "%d 1 Cu" + 6 * " %g")
    sites = "".join(f"Si{n} {0.01 + n / 97} {0.06 + n / 61} {0.17 + n / 43}\n" for n in range(3))
    Path("cubic.cif").write_text(
        "data_cubic\n"
        + "".join(f"_cell_length_{axis} 60\n" for axis in "abc")
        + "".join(f"_cell_angle_{angle} 90\n" for angle in ("alpha", "beta", "gamma"))
        + f"_symmetry_space_group_name_H-M '{Spacegroup(225).symbol}'\nloop_\n"
        + "".join(f"_atom_site_{name}\n" for name in ("label", "fract_x", "fract_y", "fract_z"))
        + sites
    )
    return {
        "POSCAR": ("200,000 atoms", "vasp"),
        "XDATCAR": ("500 frames of 200", "vasp-xdatcar"),
        "OUTCAR": ("300 steps of 200", "vasp-out"),
        "a.data": ("200,000 with velocities", "lammps-data"),
        "one.dump": ("200,000, unsorted", "lammps-dump-text"),
        "many.dump": ("500 frames of 200", "lammps-dump-text"),
        "p1.cif": ("1,000 in P 1", "cif"),
        "cubic.cif": ("576 in Fm-3m", "cif"),
    }


def formats() -> None:
    print(f"ms to read, ASE {ase.__version__} / Verlitz")
    for path, (content, name) in write_formats().items():
        peer = least_time(partial(ase.io.read, path, ":", name), 2)
        own = own_times(path, "own.xyz")[0]
        print(f"{path:10}{content:24}{1e3 * peer:8.1f} /{1e3 * own:6.2f} ={peer / own:6.1f}x")


def programs() -> None:
    tests = Path(__file__).with_name("files_peers.py")
    subprocess.run([sys.executable, "-m", "pytest", "-q", tests], check=True, cwd=harness.ROOT)


def hermitian(rows: int, is_complex: bool, reach: int) -> Any:
    """Twenty entries a row, within `reach` of the diagonal."""
    row: Any = np.repeat(np.arange(rows), 10)
    column = (row + RANDOM.integers(reach, size=len(row))) % rows
    values = RANDOM.normal(size=len(row)) + (1j * RANDOM.normal(size=len(row)) if is_complex else 0)
    half = sparse.csr_matrix((values, (row, column)), (rows, rows))
    return half + half.conj().T


def matrix() -> None:
    """Verlitz's time includes sorting into rows and checking that the matrix is Hermitian."""
    print(f"ms: SciPy {scipy.__version__}'s mmread, that with tocsr, Verlitz; the two ratios")
    for is_complex, symmetry, reach in [
        (False, "symmetric", 2000),
        (False, "general", 2000),
        (False, "symmetric", 250_000),
        (True, "hermitian", 2000),
        (True, "general", 2000),
    ]:
        scipy.io.mmwrite("a.mtx", hermitian(250_000, is_complex, reach), symmetry=symmetry)
        for cores in sorted({1, len(CORES)}):
            os.sched_setaffinity(0, CORES[:cores])
            scipy.io._fast_matrix_market.PARALLELISM = cores
            peer = [
                least_time(lambda: scipy.io.mmread("a.mtx")),
                least_time(lambda: scipy.io.mmread("a.mtx").tocsr()),
            ]
            (own,) = own_times("a.mtx", threads=cores)
            name = f"{'complex' if is_complex else 'real'} {symmetry}, reach {reach}, {cores} cores"
            times = [f"{1e3 * seconds:5.0f}" for seconds in (*peer, own)]
            print(f"{name:42}", *times, *(f"{seconds / own:5.2f}x" for seconds in peer), flush=True)
        os.sched_setaffinity(0, CORES)


def start() -> None:
    harness.verlitz("build", shape="icosahedron", element="Au", shells=4, output="au147")
    line = harness.command_line("eval", structure="au147.xyz", potential="gold", overwrite=True)
    run = partial(subprocess.run, line, check=True, capture_output=True)
    print(f"eval of Au147 with gold, the whole command: {least_time(run, 10):.3f} s")


def refusals() -> None:
    outcomes = {name: oversized.run(name) for name in oversized.CASES}
    for measure in ("cpu_seconds", "megabytes"):
        worst = sorted((getattr(found, measure), name) for name, found in outcomes.items())[-3:]
        print(f"refusals, most {measure}:", ", ".join(f"{x:.3g} ({name})" for x, name in worst))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (xyz, formats, programs, matrix, start, refusals)}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in sys.argv[1:] or parts:
            parts[name]()
