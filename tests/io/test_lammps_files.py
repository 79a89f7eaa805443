"""Dumps as LAMMPS writes them, and data files and dumps as LAMMPS and ASE read them."""

import subprocess
from pathlib import Path

import ase.io
import lammps
import numpy as np
import pytest
from ase import units
from ase.cluster import Icosahedron
from foreign_files import alloy, through_xyz
from harness import environment, refusal, verlitz
from numpy.testing import assert_allclose

needs_lammps = pytest.mark.skipif(not lammps.PROGRAM, reason="LAMMPS is not installed")

DUMP = """ITEM: TIMESTEP
100
ITEM: NUMBER OF ATOMS
3
ITEM: BOX BOUNDS abc origin pp pp fs
4 1 0 -1
0 5 1 -2
1 0 6 -3
ITEM: ATOMS id type element xs ys zs ix iy iz c_s[1] c_s[2] mol
9000000000 2 O 0.5 0.5 0.5 0 0 0 5 6 2
7 1 Cu 0 0 0 1 0 0 1 2 1
20 1 Cu 0 0.5 0 0 -1 0 3 4 1
"""


def run_lammps(script):
    result = subprocess.run(
        [lammps.PROGRAM], input=script, env=environment(), capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout[-2000:]


@needs_lammps
@pytest.mark.parametrize(
    ("system", "femtoseconds", "ev"), [("metal", 1000, 1), ("real", 1, 0.0433641)]
)
def test_all_styles_of_coordinates_give_the_same_atoms(system, femtoseconds, ev):
    styles = ["xu yu zu", "x y z ix iy iz", "xs ys zs ix iy iz", "xsu ysu zsu"]
    dumps = "".join(
        f"dump {n} all custom 200 {n}.dump type {style} id vx vy vz fx fy fz q mass\n"
        f"dump_modify {n} format float %.17g units yes time yes\n"
        for n, style in enumerate(styles)
    )
    run_lammps(f"""units {system}
atom_style charge
region box prism -3 5 1 9 -4 5 -2 1.5 -1
create_box 2 box
lattice sc 2.7
region inside block -1 1 1 2 -1 1
create_atoms 1 region inside
set atom 2*5 type 2
set type 2 charge -0.5
mass 1 63.546
mass 2 107.87
velocity all create 9000 1
pair_style soft 3
pair_coeff * * 0.5
fix 1 all nve
timestep {4 / femtoseconds}
atom_modify sort 1 1.5
{dumps}dump 9 all atom 200 atom.dump
run 400
write_data end.data
""")
    rows = np.loadtxt(Path("0.dump").read_text().split("ITEM: ATOMS")[-1].splitlines()[1:])
    assert np.any(np.diff(rows[:, 4]) < 0)
    rows = rows[np.argsort(rows[:, 4])]
    for n in range(4):
        *_, seen = through_xyz(f"{n}.dump", ranks=3 if (n, system) == (2, "metal") else 1)
        assert list(seen.numbers) == [29 if t == 1 else 47 for t in rows[:, 0]]
        assert_allclose(seen.cell, [[8, 0, 0], [-2, 8, 0], [1.5, -1, 9]], atol=1e-13)
        assert_allclose(seen.positions, rows[:, 1:4], atol=1e-12)
        assert_allclose(seen.arrays["vel"], rows[:, 5:8] / femtoseconds)
        assert_allclose(seen.get_forces(), rows[:, 8:11] * ev, rtol=1e-6)
        assert_allclose(seen.get_initial_charges(), rows[:, 11])
        assert (seen.info["step"], seen.info["time"]) == (400, pytest.approx(1600))
        assert_allclose(seen.info["Origin"], [-3, 1, -4])
    (data,) = through_xyz("end.data", lammps_units=system)
    assert_allclose(data.positions, seen.positions, atol=1e-12)
    (wrapped,) = through_xyz("atom.dump", frame=-1, elements=["Cu", "Ag"])
    periods = seen.cell.scaled_positions(seen.positions - wrapped.positions)
    assert_allclose(periods, np.rint(periods), atol=1e-5)
    assert np.abs(periods).max() > 0.5


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_general_box_with_gaps_in_the_ids(ranks):
    Path("in").write_text(DUMP)
    (seen,) = through_xyz("in", ranks)
    assert list(seen.symbols) == ["Cu", "Cu", "O"] and list(seen.pbc) == [True, True, False]
    assert_allclose(seen.positions, [[3, -1, -3], [-1, -4.5, -3.5], [1.5, 1, 0.5]])
    assert_allclose(seen.arrays["c_s"], [[1, 2], [3, 4], [5, 6]])
    verlitz("export", "in", output="out.lammpstrj", ranks=ranks)
    lines = Path("out.lammpstrj").read_text().splitlines()
    assert lines[1] == "100" and lines[8].endswith("element x y z c_s[1] c_s[2] mol")
    assert [line.split()[0] for line in lines[9:]] == ["7", "20", "9000000000"]


@pytest.mark.parametrize(
    ("changes", "keys", "cause"),
    [
        (
            {" element": "", " Cu": "", " O ": " "},
            {},
            "in:10: cannot tell the element of atom type 2",
        ),
        ({" Cu": " C", " O ": " C "}, {}, "LAMMPS's default"),
        ({}, {"elements": ["O", "Cu"]}, "makes type 2 O, but 'elements' makes it Cu"),
        ({"20 1": "7 1"}, {}, "in:12: the id 7 is used twice"),
        ({"\n3\n": "\n2\n"}, {}, "is NUMBER OF ATOMS right?"),
        ({"\n3\n": "\n4\n"}, {}, "ends after 3 of the frame's 4"),
        ({" zs": " other"}, {}, "lack the columns"),
        ({"0 0.5 0": "0 nan 0"}, {}, "in:12: expected a finite number for ys"),
        ({"xs ys zs ix iy iz": "vx vy vz x y z", "0.5": "1e-3"}, {}, "lammps_units=real"),
        ({"ITEM: TIMESTEP": "ITEM: UNITS\nlj\nITEM: TIMESTEP"}, {}, "'lj' units"),
        ({"OF ATOMS": "OF ENTRIES"}, {}, "style atom or custom"),
    ],
)
def test_faults_of_a_dump(changes, keys, cause):
    text = DUMP
    for old, new in changes.items():
        text = text.replace(old, new)
    Path("in").write_text(text)
    assert cause in refusal("info", "in", **keys)


def test_forces_in_unknown_units_are_not_taken_for_labels():
    Path("in").write_text(DUMP.replace("c_s[1] c_s[2] mol", "fx fy fz"))
    assert list(through_xyz("in")[0].arrays["fx"]) == [1, 3, 5]
    assert "kcal/mol/Å" in refusal("train", data="in")
    assert list(through_xyz("in", lammps_units="metal")[0].get_forces()[:, 0]) == [1, 3, 5]


def shapes():
    skewed, left_handed, slab = alloy(2), alloy(3), alloy(4)
    skewed.cell[2] += 2 * skewed.cell[0] - 3 * skewed.cell[1]
    left_handed.cell[0] *= -1
    slab.pbc = [True, False, True]
    return [alloy(1), skewed, left_handed, slab, Icosahedron("Cu", 2)]


@needs_lammps
def test_lammps_finds_the_same_energies_in_exported_files():
    potential = {"kind": "lj", "epsilon": 0.01, "sigma": 1.0, "cutoff": 8, "shift": False}
    script, expected = "", []
    for n, atoms in enumerate(shapes()):
        atoms.set_masses(atoms.get_masses() + (np.arange(len(atoms)) == 0))  # an isotope
        atoms.set_velocities(np.random.default_rng(n).normal(0, 0.05, (len(atoms), 3)))
        atoms.set_initial_charges(np.arange(len(atoms)) / 8)
        ase.io.write(f"{n}.xyz", atoms)
        verlitz(
            "eval", structure=f"{n}.xyz", potential=potential, precision="double", output=f"e{n}"
        )
        energy = ase.io.read(f"e{n}.xyz").get_potential_energy()
        expected += 2 * [[energy, atoms.get_kinetic_energy(), atoms.get_initial_charges().sum()]]
        verlitz("export", f"{n}.xyz", output=f"{n}.data", ranks=1 + (n == 1))
        verlitz("export", f"{n}.xyz", output=f"{n}.lammpstrj")
        assert list(through_xyz(f"{n}.data")[0].pbc) == list(atoms.pbc)
        report = 'run 0\nprint "$(pe:%.15g) $(ke:%.15g) $(charge(all):%.15g)" append found\n'
        script += f"""clear
units metal
atom_style charge
boundary {" ".join("fp"[int(periodic)] for periodic in atoms.pbc)}
read_data {n}.data
pair_style lj/cut 8
pair_coeff * * 0.01 1.0
thermo_style custom pe ke
{report}velocity all set 0 0 0
displace_atoms all random 0.1 0.1 0.1 1
read_dump {n}.lammpstrj 0 x y z vx vy vz box no
{report}"""
    run_lammps(script)
    assert_allclose(np.loadtxt("found"), expected, rtol=1e-6)


def test_ase_reads_exported_files_and_types_are_kept():
    atoms = alloy(is_upright=True)
    atoms.set_velocities(np.random.default_rng(1).normal(0, 0.05, (7, 3)))
    ase.io.write("in.xyz", atoms)
    order = ["O", "Au", "Ag", "Cu"]
    assert "types O Au Ag Cu" in verlitz("export", "in.xyz", output="a.data", types=order).stdout
    verlitz("export", "a.data", output="a.lammpstrj")
    for seen in ase.io.read("a.data", format="lammps-data"), ase.io.read("a.lammpstrj"):
        assert list(seen.symbols) == list(atoms.symbols)
        assert list(seen.arrays["type"]) == [order.index(s) + 1 for s in atoms.symbols]
        assert_allclose(seen.cell, atoms.cell, atol=1e-12)
        assert_allclose(seen.positions, atoms.positions, atol=1e-7)
        assert_allclose(seen.get_velocities() * units.fs, atoms.get_velocities() * units.fs, 1e-5)
    assert "include Ag" in refusal("export", "in.xyz", output="b.data", types=["Cu", "O"])


def write_walk(steps, last_id=lambda frame: 40):
    """A wrapped and shuffled dump of a random walk. Returns the mean square of its steps."""
    random = np.random.default_rng(1)
    paths = 10 * random.random((40, 3)) + random.normal(0, 0.5, (len(steps), 40, 3)).cumsum(axis=0)
    with open("walk", "w") as file:
        for frame, step in enumerate(steps):
            file.write(f"ITEM: TIMESTEP\n{step}\nITEM: NUMBER OF ATOMS\n40\n")
            file.write(
                "ITEM: BOX BOUNDS pp pp pp\n" + 3 * "-5 5\n" + "ITEM: ATOMS id type xs ys zs\n"
            )
            rows = np.c_[[*range(1, 40), last_id(frame)], paths[frame] / 10 % 1]
            np.savetxt(file, random.permutation(rows), "%d 1 %.10f %.10f %.10f")
    return 3 * np.mean(np.diff(paths, axis=0) ** 2)


def test_motion_in_a_dump_needs_even_steps_and_the_same_ids():
    keys = dict(kind="msd", elements="Ar", keep_drift=True, overwrite=True)
    expected = write_walk(range(0, 6000, 100))
    assert "give 'frame_time'" in refusal("analyze", "walk", **keys)
    keys["frame_time"] = 200
    verlitz("analyze", "walk", **keys)
    table = np.genfromtxt("analyze.txt", names=True)
    assert table["msd"][table["time"] == 200] == pytest.approx([expected], rel=1e-6)
    write_walk([*range(0, 3000, 100), *range(3000, 18000, 500)])
    assert "100 apart, but frame 31 comes after 500" in refusal("analyze", "walk", **keys)
    verlitz("analyze", "walk", frames=30, **keys)
    write_walk(range(60), lambda frame: 40 + (frame > 6))
    assert "frame 7: its atoms have other ids" in refusal("analyze", "walk", ranks=2, **keys)
    Path("walk").write_text(Path("walk").read_text().replace("ATOMS id", "ATOMS other"))
    assert "without the column 'id'" in refusal("analyze", "walk", **keys)
    verlitz("analyze", "walk", kind="rdf", elements="Ar", overwrite=True)


def test_lammps_units_may_be_meant_for_one_of_several_files():
    text = DUMP.replace("c_s[1] c_s[2] mol", "vx vy vz")
    Path("in").write_text(text.replace(" Cu", " Au").replace(" O ", " Au "))
    ase.io.write("known.xyz", Icosahedron("Au", 2))
    verlitz("select", input="in", known="known.xyz", potential="gold", count=1, lammps_units="real")
    assert_allclose(ase.io.read("select.xyz").arrays["vel"][0], [1, 2, 1])
