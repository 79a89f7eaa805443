"""CIF, against ASE's space groups, reader and writer."""

from pathlib import Path

import ase.io
import numpy as np
import pytest
from ase.build import bulk, molecule
from ase.spacegroup import Spacegroup, crystal
from foreign_files import alloy, largest_gap, through_xyz
from harness import refusal, verlitz
from numpy.testing import assert_allclose

ZINC = """A database's notice
data_paper
_publ_section_title
;
data_not_a_block
_cell_length_a 99
;
_journal_name_full Acta Crystallographica
data_zinc
_cell_length_a 2.6650(3) _cell_length_b 2.665
_cell.length_c
4.947(12)  # a comment
_cell_angle_gamma 120.
_symmetry_space_group_name_H-M 'P 63/m m c'
loop_ _publ_author_name 'O'Neil, A.' "B"
loop_
_atom_site_label _atom_site_fract_x _atom_site_fract_y _atom_site_fract_z _atom_site_occupancy
Zn1 0.3333 0.6667(1) .25 1.000(2)
Zn2 0.6667 0.3333 .75 ?
O1 0 0 0 0
"""


def block(symmetry, cellpar, sites):
    names = ["length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma"]
    cell = "".join(f"_cell_{name} {value}\n" for name, value in zip(names, cellpar, strict=True))
    columns = "".join(f"_atom_site_{name}\n" for name in ("label", "fract_x", "fract_y", "fract_z"))
    return f"data_x\n{cell}loop_\n{columns}{sites}\n{symmetry}\n"


def cell_for(number):
    shapes = {2: [0, 3, 7, 80, 95, 105], 15: [0, 3, 7, 90, 105, 90], 74: [0, 3, 7, 90, 90, 90]}
    shapes |= {142: [0, 0, 7, 90, 90, 90], 194: [0, 0, 7, 90, 90, 120], 230: [0, 0, 0, 90, 90, 90]}
    return np.add(
        next(shape for last, shape in shapes.items() if number <= last), [40] * 3 + [0] * 3
    )


def test_special_positions_become_exact():
    Path("in").write_text(ZINC)
    (seen,) = through_xyz("in")
    assert list(seen.symbols) == ["Zn", "Zn"]
    assert_allclose(seen.cell.cellpar(), [2.665, 2.665, 4.947, 90, 90, 120])
    assert_allclose(seen.get_scaled_positions(), [[1 / 3, 2 / 3, 0.25], [2 / 3, 1 / 3, 0.75]])


def test_every_space_group_by_name_and_by_operations():
    point, text, expected = [0.0713, 0.1931, 0.3389], "", []
    for number in range(1, 231):
        group = Spacegroup(number)
        listed = "".join(
            "'"
            + ", ".join(
                "".join(f"{r:+}*{x}" for r, x in zip(row, "xyz", strict=True) if r) + f"+{t:.4f}"
                for row, t in zip(rotation, shift, strict=True)
            )
            + "'\n"
            for rotation, shift in group.get_symop()
        )
        for symmetry in (
            f"_space_group_name_H-M_alt '{group.symbol} :1'",
            f"loop_\n_symmetry_equiv_pos_as_xyz\n{listed}",
        ):
            text += block(symmetry, cell_for(number), "Si1 {} {} {}".format(*point))
        images = [rotation @ point + shift for rotation, shift in group.get_symop()]
        expected += 2 * [ase.Atoms(f"Si{len(images)}", None, cell=cell_for(number), pbc=True)]
        expected[-1].set_scaled_positions(images)
    Path("all.cif").write_text(text)
    for n, (seen, atoms) in enumerate(zip(through_xyz("all.cif"), expected, strict=True)):
        assert largest_gap(seen, atoms) < 1e-9, n // 2 + 1


@pytest.mark.parametrize(
    ("symmetry", "number", "setting", "cellpar"),
    [
        ("_symmetry_space_group_name_H-M 'F d -3 m Z'", 227, 2, [9, 9, 9, 90, 90, 90]),
        ("_symmetry_space_group_name_Hall '-F 4vw 2vw 3'", 227, 2, [9, 9, 9, 90, 90, 90]),
        ("_symmetry_space_group_name_H-M Fm3m", 225, 1, [9, 9, 9, 90, 90, 90]),
        ("_symmetry_space_group_name_H-M 'R -3 m'", 166, 2, [9, 9, 9, 70, 70, 70]),
        ("_space_group_IT_number 14", 14, 1, [7, 8, 9, 90, 100, 90]),
        ("_symmetry_space_group_name_H-M P21/n", 14, 2, [7, 8, 9, 90, 100, 90]),
    ],
)
def test_settings(symmetry, number, setting, cellpar):
    Path("in").write_text(block(symmetry, cellpar, "Si1 0.125 0.125 0.125\nOw 0.26 0.26 0.26"))
    basis = [[0.125] * 3, [0.26] * 3]
    if number == 225:
        Path("in").write_text(block(symmetry, cellpar, "Si1 0 0 0\nOw 0.3 0.3 0.3"))
        basis = [[0] * 3, [0.3] * 3]
    expected = crystal(["Si", "O"], basis, spacegroup=number, setting=setting, cellpar=cellpar)
    assert largest_gap(through_xyz("in", ranks=1 + (number == 166))[0], expected) < 1e-9


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("1.000(2)", "0.5", "in:18: the site Zn1 has a partial occupancy, 0.5 of Zn"),
        ("Zn2", "Cu2", "in:19: symmetry puts this Cu 0.00 Å from the Zn of line 18"),
        ("0.3333 0.6667(1)", "0.3 0.6", "the site is disordered"),
        ("Zn1", "CA1", "cannot tell the element of the site 'CA1'"),
        ("P 63/m m c", "F d -3 m", "two origins"),
        ("P 63/m m c", "P 7", "not the name of a space group"),
        ("120.", "90", "do not have the symmetry"),
        ("_cell_length_b 2.665", "", "_cell_length_b is missing"),
        ("O1 0 0 0 0", "O1 0 0 0", "in:16: the values of this loop do not fill its 5 columns"),
        ("'P 63/m m c'", "P 63/m m c", "needs quotes"),
        ("2.6650(3)", "2,665", "in:10: expected a finite number for _cell_length_a"),
    ],
)
def test_faults(old, new, cause):
    Path("in").write_text(ZINC.replace(old, new))
    assert cause in refusal("info", "in")


def test_an_atom_of_unknown_position_is_not_dropped():
    sites = "_atom_site_calc_flag\nO1 0 0 0 d\nCg1 0.5 0.5 0.5 dum\n"
    Path("in").write_text(block("", [4, 4, 4, 90, 90, 90], sites))
    assert list(through_xyz("in")[0].symbols) == ["O"]
    Path("in").write_text(block("", [4, 4, 4, 90, 90, 90], sites + "H1 -1. -1. -1. dum"))
    assert "position of H1 was not determined" in refusal("info", "in")


def test_minerals_of_the_crystallography_open_database():
    paths = sorted((Path(ase.__file__).parent / "test/testdata/minerals").glob("*.cif"))
    if not paths:
        pytest.skip("this ASE comes without its test data")
    for path in paths:
        expected = ase.io.read(path)
        shares = [
            share for site in expected.info.get("occupancy", {}).values() for share in site.values()
        ]
        if min(shares, default=1) < 0.99:
            assert "partial occupancy" in refusal("info", path)
        else:
            assert largest_gap(through_xyz(path)[0], expected) < 2e-3, path


def test_from_and_to_ase():
    frames = [alloy(seed) for seed in range(3)]
    frames[1].cell[2] *= -1
    ase.io.write("in.xyz", frames)
    assert "left-handed" in verlitz("export", "in.xyz", output="out.cif").stderr
    frames[1].cell[2] *= -1
    for seen, frame in zip(ase.io.read("out.cif", ":"), frames, strict=True):
        assert largest_gap(seen, frame) < 1e-7
    ase.io.write("ase.cif", [*frames, molecule("H2O")])
    *crystals, water = through_xyz("ase.cif")
    assert all(largest_gap(*pair) < 1e-3 for pair in zip(crystals, frames, strict=True))
    assert not water.pbc.any()
    assert_allclose(water.positions, molecule("H2O").positions, atol=1e-5)


def test_many_sites_are_shared_out_in_their_order():
    atoms = bulk("NaCl", "rocksalt", 5.6, cubic=True) * 9
    atoms.set_initial_charges(np.where(atoms.symbols == "Na", 1, -1))
    ase.io.write("in.xyz", atoms)
    verlitz("export", "in.xyz", output="out.cif")
    (seen,) = through_xyz("out.cif", ranks=3)
    assert_allclose(seen.positions, atoms.positions, atol=1e-12)
    assert_allclose(seen.get_initial_charges(), atoms.get_initial_charges())


@pytest.mark.parametrize("is_upright", [False, True])
def test_a_lost_orientation_gets_a_note(is_upright):
    ase.io.write("in.xyz", alloy(is_upright=is_upright))
    assert ("orientation" in verlitz("export", "in.xyz", output="out.cif").stderr) != is_upright
