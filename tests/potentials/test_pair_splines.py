"""Buckingham, Morse and tabulated pairs, against their formulas and LAMMPS."""

from pathlib import Path

import ase.io
import h5py
import lammps
import numpy as np
import pytest
from ase import Atoms
from classical_models import salt, site_sums, write
from ewald import BORN_MAYER
from harness import devices, refusal, verlitz

PAIRS = {"Na-Na": "1 1", "Na-Cl": "1 2", "Cl-Cl": "2 2"}
BUCKINGHAM = BORN_MAYER | {"cutoff": 7.123}
MORSE = {
    "kind": "morse",
    "cutoff": 6.5,
    "shift": True,
    "pairs": {
        "Na-Na": {"d0": 0.05, "alpha": 1.1, "r0": 4.1, "cutoff": 5.2},
        "Na-Cl": {"d0": 0.4, "alpha": 1.7, "r0": 2.7},
        "Cl-Cl": {"d0": 0.1, "alpha": 2.4, "r0": 3.9},
    },
}


def evaluate(atoms, potential, **keys):
    keys = {"precision": "double", "device": "cpu", "overwrite": True} | keys
    verlitz("eval", structure=write("in.xyz", [atoms]), potential=potential, **keys)
    return ase.io.read("eval.xyz")


def born_mayer(first, second, r):
    pair = BORN_MAYER["pairs"]["-".join(sorted([first, second], reverse=True))]
    return pair["a"] * np.exp(-r / pair["rho"]) - pair["c"] / r**6 - pair["d"] / r**8


def write_tables(sign=1, units="metal", scale=1.0):
    """With a spacing of each kind."""
    grids = {
        "R 1.5 7.123": np.linspace(1.5, 7.123, 900),
        "RSQ 1.5 7.123": np.linspace(1.5**2, 7.123**2, 3000) ** 0.5,
        "": np.geomspace(1.5, 7.123, 700),
    }
    text = f"# UNITS: {units}\n"
    for pair, (spacing, r) in zip(PAIRS, grids.items(), strict=True):
        curve = scale * born_mayer(*pair.split("-"), r + 1e-20j)
        rows = zip(r, curve.real, -sign * curve.imag / 1e-20, strict=True)
        text += f"\n{pair}\nN {len(r)} {spacing}\n\n"
        text += "".join(
            f"{n} {x:.15g} {energy:.15g} {force:.15g}\n"
            for n, (x, energy, force) in enumerate(rows, 1)
        )
    Path("salt.table").write_text(text)
    return "salt.table"


def test_formulas_and_their_tables_agree():
    atoms = salt(True)
    exact = evaluate(atoms, BUCKINGHAM)
    assert exact.get_potential_energies() == pytest.approx(
        site_sums(atoms, 7.123, born_mayer) / 2, abs=1e-8
    )
    for units, scale in ("metal", 1), ("real", 23.060547831):
        found = evaluate(atoms, write_tables(units=units, scale=scale))
        assert found.get_potential_energies() == pytest.approx(
            exact.get_potential_energies(), abs=1e-7
        )
        assert found.get_forces() == pytest.approx(exact.get_forces(), abs=1e-6)


@pytest.mark.parametrize(("form", "points"), [(".4f", 701), (".6f", 5000), (".5e", 2000)])
def test_few_digits_do_not_roughen_the_forces(form, points):
    """LAMMPS also passes over words after the keyword, further columns and carriage returns."""
    r = np.linspace(1, 8, points)
    curve = born_mayer("Na", "Cl", r + 1e-20j)
    rows = zip(r, curve.real, -curve.imag / 1e-20, strict=True)
    Path("short.table").write_text(
        f"A is for all pairs\nN {points}\n\n"
        + "".join(
            f"{n} {x:{form}} {e:{form}} {f:{form}} 0\n" for n, (x, e, f) in enumerate(rows, 1)
        ),
        newline="\r\n",
    )
    table = {"kind": "table", "file": "short.table", "pairs": dict.fromkeys(PAIRS, "A")}
    formula = {"kind": "buckingham", "pairs": dict.fromkeys(PAIRS, BORN_MAYER["pairs"]["Na-Cl"])}
    found, exact = (evaluate(salt(True), pairs | {"cutoff": 5}) for pairs in (table, formula))
    # The file rounds each of an atom's twenty-odd forces by up to 5e-5 eV/Å.
    assert found.get_forces() == pytest.approx(exact.get_forces(), abs=5e-4)
    assert found.get_potential_energies() == pytest.approx(exact.get_potential_energies(), abs=1e-3)


@pytest.mark.skipif(not lammps.PROGRAM, reason="needs lammps")
def test_against_lammps():
    atoms = salt(True)
    born, morse, table = (
        "pair_style born 7.123\n",
        "pair_style morse 6.5\npair_modify shift yes\n",
        "pair_style table spline 20000\n",
    )
    for name, types in PAIRS.items():
        b, m = BORN_MAYER["pairs"][name], MORSE["pairs"][name]
        born += f"pair_coeff {types} {b['a']} {b['rho']} 0 {b['c']} {-b['d']}\n"
        morse += f"pair_coeff {types} {' '.join(map(str, m.values()))}\n"
        table += f"pair_coeff {types} {write_tables()} Na-Cl 6\n"
    ours = [
        BUCKINGHAM,
        MORSE,
        {
            "kind": "table",
            "file": "salt.table",
            "cutoff": 6,
            "pairs": dict.fromkeys(PAIRS, "Na-Cl"),
        },
    ]
    theirs = lammps.evaluate_with_virials(
        [(atoms, ["Na", "Cl"], commands) for commands in (born, morse, table)]
    )
    for potential, (energies, forces, virial) in zip(ours, theirs, strict=True):
        found = evaluate(atoms, potential)
        assert found.get_potential_energies() == pytest.approx(energies, abs=1e-7)
        assert found.get_forces() == pytest.approx(forces, abs=1e-6)
        assert -found.get_stress(voigt=False) * atoms.get_volume() == pytest.approx(
            virial, abs=1e-4
        )


@pytest.mark.parametrize("potential", [BUCKINGHAM, MORSE | {"shift": False}])
def test_the_tail_is_the_integral_beyond_the_cutoff(potential):
    def curve(name, r):
        p = potential["pairs"][name]
        if potential is BUCKINGHAM:
            return born_mayer(*name.split("-"), r)
        return p["d0"] * ((1 - np.exp(-p["alpha"] * (r - p["r0"]))) ** 2 - 1)

    atoms = salt(True)
    plain, tailed = (evaluate(atoms, potential | {"tail": tail}) for tail in (False, True))
    energy = virial = 0
    for name, share in zip(PAIRS, [0.25, 0.5, 0.25], strict=True):
        r = np.geomspace(potential["pairs"][name].get("cutoff", potential["cutoff"]), 2000, 40000)
        v, weight = (
            curve(name, r + 1e-20j),
            2 * np.pi * share * len(atoms) ** 2 / atoms.get_volume(),
        )
        energy += weight * np.trapezoid(r**2 * v.real, r)
        virial -= weight * np.trapezoid(r**3 * v.imag / 1e-20, r) / 3
    assert tailed.get_potential_energy() - plain.get_potential_energy() == pytest.approx(
        energy, rel=1e-5
    )
    assert (plain.get_stress() - tailed.get_stress())[0] * atoms.get_volume() == pytest.approx(
        virial, rel=1e-4
    )


@pytest.mark.parametrize(
    "keys", [{}, {"precision": "double"}, *({"device": name} for name in devices())]
)
def test_a_pair_within_its_barrier_is_told(keys):
    """The barrier of two chlorines lies at 1.2 Å. Sodium's is further in."""
    for pair, is_told in ("Cl2", True), ("Na2", False):
        write("in.xyz", [Atoms(pair, [[0, 0, 0], [1, 0, 0]])])
        result = verlitz(
            "md",
            structure="in.xyz",
            potential=BUCKINGHAM,
            steps=2,
            timestep=1e-3,
            overwrite=True,
            **{"device": "cpu"} | keys,
        )
        assert ("within the barrier" in result.stdout + result.stderr) == is_told


@pytest.mark.parametrize("most", [2, 100])
def test_a_relaxation_that_collapses_tells_why(most):
    """It runs out of evaluations, or else its forces overflow."""
    structure = write("in.xyz", [Atoms("Cl2", [[0, 0, 0], [1, 0, 0]])])
    result = verlitz(
        "relax", structure=structure, potential=BUCKINGHAM, max_evaluations=most, status=1
    )
    assert "within the barrier" in result.stderr


def test_swaps_keep_the_energy_of_a_new_evaluation():
    keys = {"temperature": 5000, "steps": 2, "thermo_every": 1, "precision": "double", "seed": 1}
    atoms = salt(True)
    atoms.set_initial_charges(None)
    verlitz(
        "md",
        structure=write("in.xyz", [atoms]),
        potential=BUCKINGHAM,
        swaps={"every": 1, "trials": 50},
        **keys,
    )
    with h5py.File("md.h5md") as file:
        energy = file["thermo/potential_energy"][-1]
    final = ase.io.read("md.final.xyz")
    assert (final.numbers != atoms.numbers).any()
    assert evaluate(final, BUCKINGHAM).get_potential_energy() == pytest.approx(energy, abs=1e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A\nN 2\n1 1 1 1\n2 2 0 1\n", "the keyword A names no pair"),
        ("Na-Na\nN 3\n1 1 1 1\n2 2 0 1\n", "ends after 2 of its 3 points"),
        ("Na-Na\nN 2\n1 1 1 1\n2 2 0 1\n3 3 0 0\n", "bad.table:5: expected a table's keyword"),
        ("Na-Na\nN 2\n1 2 1 1\n2 1 0 1\n", "bad.table:4: the distances must rise"),
        ("Na-Na\nN 2\n1 1 1 -1\n2 2 0 -1\n", "are not −dE/dr"),
        ("Na-Na\nN 4 BITMAP 1 2\n", "not 'BITMAP'"),
        ("# UNITS: lj\nNa-Na\nN 2\n1 1 1 1\n2 2 0 1\n", "must be metal or real"),
        ("Na-Na\nN 2\n1 1 0 0\n2 30 0 0\n", "give a 'cutoff'"),
        ("Na-Cl\nN 2\n1 1 0 0\n2 3 0 0\n", "acts between Na and Na"),
    ],
)
def test_bad_tables(text, message):
    Path("bad.table").write_text(text)
    assert message in refusal(
        "eval", structure=write("in.xyz", [salt(True)]), potential="bad.table"
    )
