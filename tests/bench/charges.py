"""qNEP beside NEP_CPU, and beside the same network without charges, on one core.

usage: python tests/bench/charges.py

The models are GPUMD's of docs/charges.md, in $VERLITZ_SHARED/charges/models.
"""

import os
import re
import sys
import tempfile
import time
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

import ase.io  # noqa: E402
from calorine.calculators import CPUNEP  # noqa: E402
from harness import SHARED, verlitz  # noqa: E402

FOLDER = SHARED / "charges"
REPEATS = 3
CASES = [
    ("batio3_mode1", (3, 3, 3), 1.0),
    ("batio3_mode2", (3, 3, 3), 1.0),
    ("water_mode1", (2, 2, 4), 0.5),
    ("water_mode2", (2, 2, 4), 0.5),
]


def without_charges(model: Path) -> Path:
    """The same file, less the second output's weights and the scale of the Born charges."""
    lines = model.read_text().splitlines()
    start = next(n for n, line in enumerate(lines) if line.startswith("ANN")) + 1
    head = {line.split()[0]: line.split()[1:] for line in lines[:start]}
    types, neurons = int(lines[0].split()[1]), int(head["ANN"][0])
    degree, *flags = map(int, head["l_max"])
    radial, angular = (int(n) + 1 for n in head["n_max"])
    kept = (radial + angular * (degree + sum(map(bool, flags))) + 2) * neurons
    plain = [re.sub(r"_charge\d", "", lines[0]), *lines[1:start]]
    for first in range(start, start + types * (kept + neurons), kept + neurons):
        plain += lines[first : first + kept]
    Path("plain.txt").write_text("\n".join(plain + lines[first + kept + neurons + 1 :]) + "\n")
    return Path("plain.txt")


def step_time(structure: str, model: Path, timestep: float, steps: int) -> float:
    """Seconds for an atom's step."""
    keys = {"structure": structure, "potential": model, "timestep": timestep, "steps": steps}
    text = verlitz("md", **keys, ensemble="nve", device="cpu", overwrite=True).stdout
    found = re.search(r"([\d.e+]+) atom-steps/s", text)
    assert found, text
    return 1 / float(found[1])


def peer_time(atoms: ase.Atoms, model: Path) -> float:
    """Of the force call alone, without ASE's overhead."""
    atoms.calc = CPUNEP(str(model))
    atoms.get_forces()
    start = time.perf_counter()
    atoms.calc.nepy.get_potential_forces_virials_and_charges()
    return (time.perf_counter() - start) / len(atoms)


def main() -> None:
    print("| System | Atoms | µs per atom and step | Without charges | Cost | NEP_CPU | Speed-up |")
    print("| --- " * 7 + "|")
    for name, repeats, timestep in CASES:
        case = ase.io.read(FOLDER / "cases" / f"{name}.xyz")
        model = FOLDER / "models" / case.info["model"]
        cell = ase.Atoms(case.numbers, case.positions, cell=case.cell, pbc=True)
        ase.io.write("start.xyz", cell.repeat(repeats))
        warm = {"ensemble": "nvt", "temperature": 300, "timestep": timestep, "steps": 100}
        verlitz("md", structure="start.xyz", potential=model, output="warm", overwrite=True, **warm)
        # Without its charges the model is no sound potential, so both runs take very short steps.
        plain = without_charges(model)
        times = [
            [step_time("warm.final.xyz", each, timestep / 100, 100) for each in (model, plain)]
            for _ in range(REPEATS)
        ]
        charged, uncharged = map(min, zip(*times, strict=True))
        run = step_time("warm.final.xyz", model, timestep, 100)
        atoms = ase.io.read("warm.final.xyz")
        peer = peer_time(atoms, model)
        print(
            f"| {name} | {len(atoms)} | {1e6 * charged:.2f} | {1e6 * uncharged:.2f} "
            f"| {charged / uncharged:.2f} | {1e6 * peer:.0f} | {peer / run:.0f} |"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
