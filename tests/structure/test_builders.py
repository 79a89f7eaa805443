"""Repeats, oriented crystals, compounds, polycrystals, liquids and defects, against ASE's atoms and
plain geometry."""

import itertools
from collections import Counter
from pathlib import Path

import ase.io
import h5py
import numpy as np
import pytest
from ase import build
from ase.lattice.cubic import BodyCenteredCubic, Diamond, FaceCenteredCubic
from ase.spacegroup import crystal
from harness import refusal, verlitz
from scipy.spatial import cKDTree

RUTILE = crystal(
    ["Ti", "O"], [(0, 0, 0), (0.3, 0.3, 0)], spacegroup=136, cellpar=[4.6, 4.6, 2.95, 90, 90, 90]
)
SALT = build.bulk("NaCl", "rocksalt", 5.64, cubic=True)
WURTZITE = build.bulk("GaN", "wurtzite", 3.19, c=5.19)


def built(**keys):
    verlitz("build", overwrite=True, **keys)
    return ase.io.read("build.xyz")


def shells(atoms, reach=4.3):
    """The sorted distances to all neighbours, which tell a structure in any orientation."""
    counts = [
        int(reach / h) + 1 if p else 0 for h, p in zip(heights(atoms), atoms.pbc, strict=True)
    ]
    shifts = np.array([*itertools.product(*(range(-n, n + 1) for n in counts))])
    atoms = atoms.copy()
    atoms.wrap()
    images = (atoms.positions + (shifts @ atoms.cell.array)[:, None]).reshape(-1, 3)
    pairs = cKDTree(atoms.positions).sparse_distance_matrix(
        cKDTree(images), reach, output_type="ndarray"
    )
    return np.sort(pairs["v"])[len(atoms) :]


def heights(atoms):
    return 1 / np.linalg.norm(atoms.cell.complete().reciprocal(), axis=1)


def block_around_first_atom(unit, radius):
    count = int(radius / heights(unit).min()) + 2
    block = unit * (2 * count)
    block.positions -= unit.positions[0] + count * unit.cell.array.sum(axis=0)
    return block


def assert_same_sites(atoms, expected):
    assert len(atoms) == len(expected)
    distances, nearest = cKDTree(expected.positions).query(atoms.positions)
    assert distances.max() < 1e-6 and len(set(nearest)) == len(atoms)
    assert list(atoms.numbers) == list(expected.numbers[nearest])


@pytest.mark.parametrize("ranks, repeat", [(1, [2, 1, 3]), (3, [1, 2, 1])])
def test_repeat_copies_all_columns_as_ase_does(ranks, repeat):
    atoms = WURTZITE * (1, 1, 2)
    del atoms[3]
    atoms.new_array("vel", np.random.default_rng(1).normal(0, 0.01, (7, 3)))
    atoms.new_array("label", np.array(["a" * (1 + 2 * n) for n in range(7)]))
    atoms.set_initial_charges(range(7))
    atoms.write("in.xyz")
    expected = ase.io.read("in.xyz") * repeat
    result = built(input="in.xyz", repeat=repeat, ranks=ranks)
    assert result.positions == pytest.approx(expected.positions, abs=1e-12)
    assert result.cell.array == pytest.approx(expected.cell.array, abs=1e-12)
    for name in ("numbers", "vel", "label", "initial_charges"):
        assert np.array_equal(result.arrays[name], expected.arrays[name])


def test_a_repeated_slab_keeps_its_groups_in_a_run():
    slab = build.fcc111("Au", (1, 1, 3), vacuum=5)
    slab.info.clear()
    slab.write("slab.xyz")
    structure = dict(input="slab.xyz", repeat=2)
    groups = dict(floor=dict(column="tags", value=3))
    verlitz("md", structure=structure, groups=groups, potential="gupta", steps=0)
    with h5py.File("md.h5md") as file:
        assert list(file["parameters/groups"][:] & 1) == [1, 0, 0] * 4


@pytest.mark.parametrize(
    "shape, factory, orient",
    [
        ("fcc", FaceCenteredCubic, [[1, -1, 0], [1, 1, -2], [1, 1, 1]]),
        ("bcc", BodyCenteredCubic, [[1, 1, 1], [-1, 1, 0], [-1, -1, 2]]),
        ("diamond", Diamond, [[3, 1, 0], [-1, 3, 0], [0, 0, 1]]),
    ],
)
def test_oriented_crystals_are_those_of_ase(shape, factory, orient):
    expected = factory("Fe", directions=orient, size=(2, 1, 2), latticeconstant=4.1)
    atoms = built(shape=shape, element="Fe", lattice_constant=4.1, orient=orient, cells=[2, 1, 2])
    assert atoms.cell.array == pytest.approx(expected.cell.array, abs=1e-9)
    for each in (atoms, expected):
        each.wrap(eps=1e-3)
    assert_same_sites(atoms, expected)


@pytest.mark.parametrize("seed", range(6))
def test_any_three_directions_give_the_same_crystal(seed):
    unit = [RUTILE, SALT, WURTZITE][seed % 3]
    unit.write("unit.xyz")
    orient = np.random.default_rng(seed).integers(-2, 3, (3, 3)) + np.diag([5, 0, 0])
    orient[2] = np.cross(orient[0], orient[1]) if seed < 3 else orient[2]
    orient[2] *= int(np.sign(np.linalg.det(orient)))
    atoms = built(shape="crystal", unit_cell="unit.xyz", orient=orient.tolist(), cells=1)
    cells = len(atoms) / len(unit)
    assert atoms.get_volume() == pytest.approx(cells * unit.get_volume())
    assert shells(atoms).sum() == pytest.approx(cells * shells(unit).sum())
    assert atoms.cell.angles() == pytest.approx(ase.cell.Cell(orient @ unit.cell).angles())


def test_a_cif_with_rounded_coordinates_is_a_unit_cell():
    """Bismuth's hexagonal cell holds three primitive ones, which are found despite the rounding."""
    unit = crystal(
        "Bi", [(0, 0, 0.2339)], spacegroup=166, cellpar=[4.546, 4.546, 11.862, 90, 90, 120]
    )
    unit.set_scaled_positions(unit.get_scaled_positions().round(4))
    unit.write("unit.cif")
    atoms = built(shape="crystal", unit_cell="unit.cif", cells=[2, 1, 1])
    assert atoms.cell.cellpar() == pytest.approx((unit * (2, 1, 1)).cell.cellpar())
    assert shells(atoms) == pytest.approx(shells(unit * (2, 1, 1)), abs=2e-3)
    orient = [[2, 1, 1], [-1, 1, 1], [-1, -2, 1]]
    assert len(built(shape="crystal", unit_cell="unit.cif", orient=orient, cells=1)) == 2


def test_a_compound_sphere_and_cylinder_are_cut_from_its_lattice():
    RUTILE.write("unit.xyz")
    block = block_around_first_atom(RUTILE, 13)
    sphere = built(shape="sphere", unit_cell="unit.xyz", radius=9)
    assert_same_sites(sphere, block[np.linalg.norm(block.positions, axis=1) < 9])
    rod = built(shape="cylinder", unit_cell="unit.xyz", radius=6, length=20, axis=[1, 1, 0])
    block.positions = block.positions @ np.array([[0, 0, 2**0.5], [1, -1, 0], [1, 1, 0]]).T / 2**0.5
    x, y, z = block.positions.T
    assert_same_sites(rod, block[(np.hypot(x, y) < 6) & (abs(z) < 10)])
    assert not rod.pbc.any()


@pytest.mark.parametrize(
    "element, axis, period",
    [("Au", [1, 1, 0], 0.5**0.5), ("W", [-1, 1, 1], 0.75**0.5), ("Si", [1, 1, 2], 1.5**0.5)],
)
def test_a_wire_repeats_with_the_shortest_period(element, axis, period):
    unit = build.bulk(element, a=4, cubic=True)
    atoms = built(shape="wire", element=element, lattice_constant=4, axis=axis, radius=7.1, cells=2)
    assert atoms.cell[2] == pytest.approx([0, 0, 8 * period]) and list(atoms.pbc) == [0, 0, 1]
    sites = block_around_first_atom(unit, 14).positions
    along = sites @ axis / np.linalg.norm(axis)
    radii = np.sqrt(abs((sites**2).sum(axis=1) - along**2))
    radii = radii[(radii < 7.1) & (along > -1e-6) & (along < 8 * period - 1e-6)]
    assert np.sort(np.hypot(*atoms.positions.T[:2])) == pytest.approx(np.sort(radii), abs=1e-6)
    assert shells(atoms)[0] == pytest.approx(shells(unit)[0])


@pytest.mark.parametrize("unit, miller", [(RUTILE, (1, 1, 0)), (WURTZITE, (1, 0, 0))])
def test_a_compound_slab_is_that_of_ase(unit, miller):
    unit.write("unit.xyz")
    expected = build.surface(unit, miller, 3, vacuum=7)
    atoms = built(shape="slab", unit_cell="unit.xyz", surface=miller, cells=[1, 1, 3], vacuum=7)
    assert atoms.get_volume() == pytest.approx(expected.get_volume())
    assert np.sort(atoms.positions[:, 2]) == pytest.approx(np.sort(expected.positions[:, 2]))
    assert shells(atoms) == pytest.approx(shells(expected))


@pytest.mark.parametrize("box, grains", [([40, 36, 32], 6), ([120, 12, 12], 3), ([30, 30, 30], 90)])
def test_grains_fill_the_box_once(box, grains):
    keys = dict(shape="polycrystal", element="Cu", box=box, grains=grains, seed=grains)
    whole = built(**keys, clearance=0)
    assert len(whole) == pytest.approx(4 * np.prod(box) / 3.615**3, rel=0.02)
    probes = np.random.default_rng(0).uniform(0, box, (5000, 3))
    assert cKDTree(whole.positions, boxsize=box).query(probes)[0].max() < 3.2  # no voids
    close = cKDTree(whole.positions, boxsize=box).query_pairs(0.7 * 3.615 / 2**0.5)
    atoms = built(**keys)
    assert np.array_equal(atoms.positions, np.delete(whole.positions, [j for _, j in close], 0))
    assert set(atoms.arrays["grain"]) == set(range(grains))


def test_grains_are_perfect_and_evenly_oriented():
    atoms = built(shape="polycrystal", element="Cu", box=60, grains=150, seed=1)
    tree, grain = cKDTree(atoms.positions, boxsize=60), atoms.arrays["grain"]
    i, j = tree.query_pairs(3.2, output_type="ndarray").T
    i, j = i[grain[i] == grain[j]], j[grain[i] == grain[j]]
    bonds = (atoms.positions[i] - atoms.positions[j] + 30) % 60 - 30
    assert np.linalg.norm(bonds, axis=1) == pytest.approx(3.615 / 2**0.5)
    # The mean of x⁴ + y⁴ + z⁴ is 3/5 over all directions, and 1/2 in an unturned crystal.
    assert ((bonds / (3.615 / 2**0.5)) ** 4).sum(axis=1).mean() == pytest.approx(0.6, abs=0.015)


@pytest.mark.parametrize("name, density, count", [("H2O", 1, 64), ("C6H6", 0.88, 20)])
def test_molecules_are_whole_and_apart(name, density, count):
    one = build.molecule(name)
    one.set_initial_charges(np.linspace(-1, 1, len(one)).round(3))
    one.write("one.xyz")
    atoms = built(shape="molecules", molecule="one.xyz", density=density, count=count, seed=2)
    assert atoms.get_masses().sum() * 1.660539 / atoms.get_volume() == pytest.approx(density, 1e-3)
    for m in range(count):
        copy = atoms[atoms.arrays["molecule"] == m]
        assert copy.get_all_distances() == pytest.approx(one.get_all_distances(), abs=1e-7)
        assert copy.get_initial_charges() == pytest.approx(one.get_initial_charges())
    assert len(shells(atoms, 2)) == count * len(shells(one, 2))


@pytest.mark.parametrize("unit, seed", [(SALT, 1), (RUTILE, 1), (RUTILE, 2)])
def test_a_compound_polycrystal_keeps_its_formula_and_its_grains_cores(unit, seed):
    unit.write("unit.xyz")
    keys = dict(shape="polycrystal", unit_cell="unit.xyz", box=30, grains=5, seed=seed)
    whole, atoms = built(**keys, clearance=0), built(**keys)
    assert atoms.get_chemical_formula(empirical=True) == unit.get_chemical_formula(empirical=True)
    tree, bond = cKDTree(whole.positions, boxsize=30), shells(unit)[0]
    lost = set(range(len(whole))) - set(tree.query(atoms.positions)[1])
    surplus = lost - {j for _, j in tree.query_pairs(0.7 * bond)}
    assert 0 < len(surplus) < 0.03 * len(whole)
    for i in surplus:  # it lies at a boundary, where it has lost neighbours
        near = np.array(tree.query_ball_point(whole.positions[i], 3.5))
        own = whole.arrays["grain"][near] == whole.arrays["grain"][i]
        assert own.sum() - 1 < len(shells(unit, 3.5)) / len(unit)


def test_a_net_charge_is_told():
    salt = SALT.copy()
    salt.set_initial_charges([1, -1] * 4)
    salt.write("unit.xyz")
    assert "-5 e" in verlitz("build", shape="sphere", unit_cell="unit.xyz", radius=3).stdout


@pytest.mark.parametrize("cell, wraps", [([7, 8, 6, 80, 95, 110], True), ([1, 1, 1], False)])
def test_a_molecule_from_a_periodic_file_is_whole(cell, wraps):
    one = build.molecule("CH3CH2OH")
    distances = one.get_all_distances()
    one.cell, one.pbc = cell, True
    if wraps:
        one.wrap()
    one.write("one.xyz")
    atoms = built(shape="molecules", molecule="one.xyz", density=0.5, count=2, seed=1)
    assert atoms[:9].get_all_distances() == pytest.approx(distances, abs=1e-6)


@pytest.mark.parametrize("amount, guests", [(1, 1), (1.0, 4)])
def test_a_share_of_one_is_all_atoms(amount, guests):
    atoms = built(shape="fcc", element="Au", cells=1, substitutions=dict(Au=dict(Ag=amount)))
    assert atoms.symbols.count("Ag") == guests


def test_defects_have_exact_numbers():
    SALT.write("unit.xyz")
    keys = dict(input="unit.xyz", repeat=3, seed=5)
    perfect = built(**keys)
    guests = dict(Na=dict(K=0.25, Cl=2), Cl=dict(Na=1))
    atoms = built(**keys, vacancies=dict(Na=8, Cl=0.25), substitutions=guests)
    assert Counter(atoms.symbols) == dict(Na=100 - 27 + 1, K=25, Cl=81 - 1 + 2)
    assert cKDTree(perfect.positions).query(atoms.positions)[0].max() == 0
    named = built(**keys, vacancies=[0, 17])
    assert np.array_equal(named.positions, np.delete(perfect.positions, [0, 17], 0))


def test_the_ranks_do_not_change_any_shape():
    RUTILE.write("unit.xyz")
    build.molecule("CH3OH").write("one.xyz")
    cell = dict(unit_cell="unit.xyz", pbc=False)
    parts = [
        dict(shape="polycrystal", box=[25, 20, 22], grains=4, **cell),
        dict(shape="molecules", molecule="one.xyz", density=0.79, box=[20, 14, 12], pbc=False),
        dict(shape="slab", surface=[1, 0, 1], cells=2, **cell),
        dict(shape="cylinder", axis=[1, 2, 1], radius=5, length=9, **cell),
        dict(shape="fcc", element=["Au", "Ag"], orient=[[1, 1, 0], [0, 1, 1], [1, 0, 1]], cells=2),
    ]
    keys = dict(merge=parts, clearance=0, vacancies=0.1, substitutions=dict(O=dict(F=9)), seed=3)
    verlitz("build", output="one_rank", **keys)
    verlitz("build", output="three_ranks", ranks=3, **keys)
    assert Path("one_rank.xyz").read_text() == Path("three_ranks.xyz").read_text()


GOLD = dict(shape="fcc", element="Au", cells=2)
WATER = dict(shape="molecules", molecule="water.xyz", count=8)


@pytest.mark.parametrize(
    "keys, cause",
    [
        (dict(input="water.xyz", repeat=2), "no periodic direction"),
        (GOLD | dict(shape="slab", repeat=[2, 2, 2]), "not periodic along its vector c"),
        (GOLD | dict(repeat=100000), "the limit is"),
        (GOLD | dict(orient=[[1, 0, 0], [0, 0, 1], [0, 1, 0]]), "left-handed"),
        (GOLD | dict(orient=[[1, 0, 0], [0, 1, 0], [1, 1, 0]]), "one plane"),
        (dict(shape="cylinder", element="Au", radius=1e5, length=1e-6), "the limit is"),
        (GOLD | dict(vacancies=33), "more than the 32 atoms"),
        (GOLD | dict(vacancies=0.001), "not even one"),
        (GOLD | dict(vacancies=32), "no atom would be left"),
        (GOLD | dict(substitutions=dict(Cu=dict(Ag=1))), "has no Cu"),
        (GOLD | dict(substitutions=dict(Au=dict(Ag=0.6, Cu=0.6))), "together they need more"),
        (dict(shape="sphere", unit_cell="water.xyz", radius=5), "must be periodic"),
        (dict(shape="icosahedron", unit_cell="water.xyz", shells=2), "has its own lattice"),
        (dict(shape="polycrystal", element="Cu", box=30, grains=2, clearance=3), "shortest bond"),
        (WATER | dict(density=4), "do not fit"),
        (WATER | dict(density=1000), "g/cm³"),
    ],
)
def test_refusals(keys, cause):
    build.molecule("H2O").write("water.xyz")
    assert cause in refusal("build", **keys)
    assert not Path("build.xyz").exists()
