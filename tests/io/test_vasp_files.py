"""POSCAR, XDATCAR and OUTCAR, against ASE's readers and writers."""

from pathlib import Path

import ase.io
import numpy as np
import pytest
from ase import units
from ase.build import fcc111
from ase.constraints import FixAtoms, FixCartesian
from foreign_files import alloy, labelled, outcar, outcar_start, outcar_step, through_xyz
from harness import refusal, verlitz
from numpy.testing import assert_allclose

POSCAR = """a title
2.0
 2 0 0
 1 2 0
 0 0 3
Cu_pv/6a2f546d O
1 1
Selective dynamics
Direct
0 0 0 F F F
0.5 0.25 0.5 T T F
"""
VELOCITIES = "\n0.1E-02 0 0\n0 -.2E-02 0\n"
LATTICE_VELOCITIES = "Lattice velocities and vectors\n1\n" + "0.1 0.2 0.3\n" * 6


def edited(*changes):
    text = POSCAR
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


SAME_AS_POSCAR = {
    "plain": POSCAR,
    "volume": edited("2.0", "-96"),
    "three scales": edited("2.0", "2 4 6", " 1 2 0", " 1 1 0", " 0 0 3", " 0 0 1"),
    "scaled Cartesian": edited("Direct", "k", "0.5 0.25 0.5", "1.25 0.5 1.5"),
    "VASP 4 title": edited("a title", "Cu1 O1", "Cu_pv/6a2f546d O\n", ""),
    "VASP 4 labels": edited("Cu_pv/6a2f546d O\n", "", "F F F", "F F F Cu", "T T F", "T T F O"),
    "broken lines": edited(" O\n1 1", "\nO\n1\n1"),
    "comments": edited("2.0", "2.0 ! scale", "1 1", "1 1 atoms", "T T F", ".TRUE. t .f. # top"),
    "no title": edited("a title", ""),
    "number as title": edited("a title", "2"),
    "relaxed": POSCAR + "\n" + "0.00000000E+00 0.00000000E+00 0.00000000E+00\n" * 2,
    "CHGCAR": POSCAR + "\n 20 20 30\n 0.1 0.2 0.3 0.4 0.5\n",
}


@pytest.mark.parametrize("form", SAME_AS_POSCAR)
def test_forms_of_one_poscar(form):
    Path("in").write_text(SAME_AS_POSCAR[form])
    (seen,) = through_xyz("in")
    assert list(seen.symbols) == ["Cu", "O"]
    assert_allclose(seen.cell, [[4, 0, 0], [2, 4, 0], [0, 0, 6]], atol=1e-14)
    assert_allclose(seen.positions, [[0, 0, 0], [2.5, 1, 3]], atol=1e-14)
    rows = Path("seen.xyz").read_text().splitlines()[2:]
    assert [row.split()[4:] for row in rows] == [list("FFF"), list("TTF")]


@pytest.mark.parametrize("before", ["", LATTICE_VELOCITIES])
def test_velocities_of_a_contcar_are_not_scaled(before):
    Path("CONTCAR").write_text(POSCAR + before + VELOCITIES + "\n1\n2.0\n0.1 0.2 0.3 0.4\n")
    assert_allclose(through_xyz("CONTCAR")[0].arrays["vel"], [[1e-3, 0, 0], [0, -2e-3, 0]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (edited("Cu_pv/6a2f546d O\n", ""), "name its 2 species"),
        (edited("T T F", "F T T"), "in:11: these flags fix the atom along cell vectors"),
        (edited("1 1", "1 0"), "more atoms follow than the 1"),
        (edited("1 1", "1 2"), "ends after 2 of the frame's 3"),
        (edited("1 1", "2"), "2 elements, but 1 numbers"),
        (edited(" 1 2 0", " 1 2,5 0"), "in:4: expected a finite number for a cell vector"),
        (POSCAR + "Direct" + VELOCITIES, "per time step"),
        (POSCAR + "\n1.5 0 0\n0 2.5 0\n", "if they are in Å/ps"),
    ],
)
def test_faults_of_a_poscar(text, cause):
    Path("in").write_text(text)
    assert cause in refusal("info", "in")


@pytest.mark.parametrize(("seed", "ranks"), [(1, 1), (2, 1), (3, 1), (4, 3)])
def test_poscar_from_and_to_ase(seed, ranks):
    atoms = alloy(seed)
    atoms.set_velocities(np.random.default_rng(seed).normal(0, 0.05, (7, 3)))
    atoms.set_constraint(FixAtoms([1, 5]))
    ase.io.write("in.vasp", atoms, direct=seed % 2, vasp5=seed != 3)
    result = verlitz("export", "in.vasp", output="POSCAR", types=["O", "Cu", "Ag"], ranks=ranks)
    assert "grouped by element" in result.stderr
    expected = atoms[np.argsort([["O", "Cu", "Ag"].index(s) for s in atoms.symbols], kind="stable")]
    seen = ase.io.read("POSCAR")
    assert list(seen.symbols) == list(expected.symbols)
    assert_allclose(seen.positions, expected.positions, atol=1e-12)
    assert sorted(seen.constraints[0].index) == sorted(expected.constraints[0].index)
    velocities = np.loadtxt("POSCAR", skiprows=17)  # Å/fs
    assert_allclose(velocities, expected.get_velocities() * units.fs, atol=1e-15)


def test_a_slab_keeps_its_fixed_coordinates_and_gets_vacuum():
    slab = fcc111("Cu", (1, 1, 3))
    slab.set_constraint(FixCartesian([0], (True, True, False)))
    ase.io.write("slab.xyz", slab)
    assert "vacuum" in verlitz("export", "slab.xyz", output="slab.vasp").stderr
    seen = ase.io.read("slab.vasp")
    assert_allclose(seen.cell[2], [0, 0, np.ptp(slab.positions[:, 2]) + 15])
    assert_allclose(seen.positions, slab.positions + np.array([0, 0, 7.5]), atol=1e-7)
    assert Path("slab.vasp").read_text().splitlines()[9].endswith("F F T")
    slab.set_constraint(FixCartesian([0], (True, False, False)))
    ase.io.write("slab.xyz", slab)
    assert "selective dynamics cannot say" in refusal("export", "slab.xyz", output="no.vasp")
    assert not list(Path().glob("no*"))


@pytest.mark.parametrize(("cell", "ranks"), [("fixed", 1), ("changing", 2), ("VASP 5.2", 1)])
def test_xdatcar(cell, ranks):
    frames = [labelled(seed) for seed in range(3)]
    if cell == "changing":
        for n, frame in enumerate(frames):
            ase.io.write(f"part{n}", [frame], "vasp-xdatcar")
        Path("XDATCAR").write_text("".join(Path(f"part{n}").read_text() for n in range(3)))
    else:
        for frame in frames:
            frame.cell = frames[0].cell
        ase.io.write("XDATCAR", frames)
    if cell == "VASP 5.2":
        lines = Path("XDATCAR").read_text().splitlines(keepends=True)
        Path("XDATCAR").write_text("".join("\n" if "conf" in line else line for line in lines))
    for seen, frame in zip(through_xyz("XDATCAR", ranks), frames, strict=True):
        assert list(seen.symbols) == list(frame.symbols)
        assert_allclose(seen.cell, frame.cell, atol=1e-6)
        assert_allclose(seen.positions, frame.positions, atol=1e-5)
    assert_allclose(through_xyz("XDATCAR", frame=-2)[0].positions, frames[1].positions, atol=1e-5)


def test_an_outcar_of_vasp_itself():
    path = Path(ase.__file__).parent / "test/testdata/vasp/OUTCAR_example_1"
    if not path.exists():
        pytest.skip("this ASE comes without its test data")
    expected, (seen,) = ase.io.read(path, format="vasp-out"), through_xyz(path)
    assert list(seen.symbols) == list(expected.symbols)
    assert_allclose(seen.positions, expected.positions)
    assert_allclose(seen.get_forces(), expected.get_forces())
    assert_allclose(seen.get_stress(), expected.get_stress(), rtol=1e-6)
    assert seen.get_potential_energy() == expected.get_potential_energy(force_consistent=True)
    assert seen.info["energy_sigma_0"] == expected.get_potential_energy()


def test_joined_outcars_with_a_force_field_and_a_killed_job():
    frames = [labelled(0), labelled(1), labelled(2, atoms=5)]
    text = outcar(frames[:2]) + outcar_step(labelled(7), 3, is_ml=True) + outcar(frames[2:])
    last = outcar_step(labelled(8, atoms=5), 2)
    Path("OUTCAR").write_text(text + last[: last.index("TOTAL-FORCE") + 220])
    seen = through_xyz("OUTCAR", ranks=2)
    assert [frame.info["time"] for frame in seen] == [0, 2, 0]
    for one, frame in zip(seen, frames, strict=True):
        assert list(one.symbols) == list(frame.symbols)
        assert one.get_potential_energy() == frame.get_potential_energy()
        assert_allclose(one.cell, frame.cell, atol=1e-9)
        assert_allclose(one.get_forces(), frame.get_forces(), atol=1e-6)
        assert_allclose(one.get_stress(), frame.get_stress(), atol=1e-8)
    Path("OUTCAR").write_text(outcar_start(frames[0]) + outcar_step(frames[0], 1, is_ml=True))
    assert "only those of VASP's force field" in refusal("info", "OUTCAR")


def test_training_on_an_outcar_leaves_out_unconverged_steps():
    frames = [labelled(seed) for seed in range(4)]
    Path("OUTCAR").write_text(outcar(frames) + outcar_step(labelled(9), 5, iterations=60))
    verlitz("export", "OUTCAR", frames=[0, 3], output="good")
    keys = {"steps": 1, "seed": 1}
    result = verlitz("train", data="OUTCAR", output="a", **keys)
    assert "left out 1 of 5 frames" in result.stderr and "unconverged_energy" in result.stderr
    verlitz("train", data="good.xyz", output="b", **keys)
    assert Path("a.model").read_bytes() == Path("b.model").read_bytes()
