"""Stacks, wires and core-shell dots of Si and Ge, against ASE's lattices and plain formulas."""

from pathlib import Path

import ase.io
import numpy as np
import pytest
from ase.build import bulk, make_supercell
from harness import refusal, verlitz
from keating import bonds_of, vectors_of

BARRIER = {"Si": 0.7, "Ge": 0.3}
ON_BARRIER = 5.431 + 0.2 * 0.3 + 0.027 * 0.3**2


def layer(element, thickness, **keys):
    return {"element": element, "thickness": thickness} | keys


def counted(element, planes, **keys):
    return {"element": element, "planes": planes} | keys


def stack(*layers, **keys):
    return {"shape": "stack", "cells": 2, "layers": layers} | keys


WELL = stack(layer(BARRIER, 20), layer("Si", 27), layer(BARRIER, 20), interface_width=5)
SHELL = layer("Si", 5)


def built(**keys):
    verlitz("build", overwrite=True, **{"seed": 1} | keys)
    return ase.io.read("build.xyz")


def coordination(atoms):
    """Also checks what tight binding asks of the bonds, and that no atom is alone."""
    bonds = bonds_of(atoms)
    vectors = vectors_of(atoms, bonds)
    lengths = np.linalg.norm(vectors, axis=1)
    counts, sums = np.bincount(bonds[0], minlength=len(atoms)), np.zeros((len(atoms), 3))
    np.add.at(sums, bonds[0], vectors / lengths[:, None])
    assert lengths.min() > 2 and counts.min() >= 1 and counts.max() <= 4
    assert (np.linalg.norm(sums[counts < 4], axis=1) > 0.1).all()
    return counts


def by_plane(atoms):
    """Each plane's height and fraction of germanium."""
    heights, planes = np.unique(atoms.positions[:, 2], return_inverse=True)
    return heights, np.bincount(planes, atoms.numbers == 32) / np.bincount(planes)


def assert_binomial(found, expected, sites):
    variances = expected * (1 - expected) / sites
    assert (np.abs(found - expected) < 4 * np.sqrt(variances) + 2 / sites).all()
    is_mixed = variances * sites**2 > 5
    assert 0.4 < np.mean((found - expected)[is_mixed] ** 2 / variances[is_mixed]) < 2


def test_a_stack_of_silicon_is_the_crystal():
    atoms = built(**stack(counted("Si", 8), cells=[2, 3], pbc=True))
    crystal = bulk("Si", a=5.431, cubic=True) * (2, 3, 2)
    assert atoms.cell.array == pytest.approx(crystal.cell.array)
    assert sorted(atoms.positions.round(6).tolist()) == sorted(crystal.positions.round(6).tolist())


def test_a_well_takes_the_substrates_lattice_constant():
    atoms = built(**WELL | {"cells": [2, 3], "interface_width": 0})
    assert list(atoms.pbc) == [True, True, False]
    assert atoms.cell.lengths()[:2] == pytest.approx([2 * ON_BARRIER, 3 * ON_BARRIER])
    heights, germanium = by_plane(atoms)
    assert len(heights) == 15 + 20 + 15 and not germanium[15:35].any()
    assert np.diff(heights[:15]) == pytest.approx(ON_BARRIER / 4)
    assert 4 * np.diff(heights[15:35]) / 5.431 - 1 == pytest.approx(-0.00886, abs=1e-4)
    assert list(coordination(atoms)) == [2] * 12 + [4] * (48 * 12) + [2] * 12


@pytest.mark.parametrize("keys", [{"substrate": BARRIER}, {"lattice_constant": 5.6}])
def test_a_superlattice_starts_near_its_minimum(keys):
    keys = stack(counted("Si", 15), counted("Ge", 13), pbc=True, **keys)
    start = built(**keys)
    assert start.get_chemical_formula() == "Ge104Si120" and set(coordination(start)) == {4}
    keys = dict(potential="keating", cell=True, pressure_axes="z", fmax=1e-5, precision="double")
    verlitz("relax", structure="build.xyz", **keys)
    gaps = [np.diff(a.positions[::8, 2]) for a in (start, ase.io.read("relax.xyz"))]
    assert gaps[0] == pytest.approx(gaps[1], abs=0.01)
    assert gaps[0][[7, 21]] == pytest.approx(gaps[1][[7, 21]], abs=1e-5)


def test_interfaces_are_sigmoids_and_grading_is_linear():
    layers = counted("Si", 20, graded_to={"Si": 1, "Ge": 4}), counted("Si", 20, interface_width=0)
    heights, germanium = by_plane(
        built(**stack(*layers, counted("Ge", 20), cells=16, interface_width=12))
    )
    assert_binomial(germanium[:20], 0.8 * (np.arange(20) + 0.5) / 20, 512)
    depths = np.r_[np.arange(-19.5, 0) * 5.431, np.arange(0.5, 20) * 5.819] / 4  # Ge on Si
    assert_binomial(germanium[20:], 1 / (1 + np.exp(-4 * depths / 12)), 512)
    assert (np.diff(heights[35:45], 2) > 0).all()


def test_a_superlattice_is_blurred_across_its_period_too():
    keys = stack(counted("Si", 12), counted("Ge", 12), cells=16, interface_width=8, pbc=True)
    _, germanium = by_plane(built(**keys))
    depths = np.r_[np.arange(-11.5, 0) * 5.431, np.arange(0.5, 12) * 5.819] / 4
    depths = depths + np.arange(-3, 4)[:, None] * 3 * (5.431 + 5.819)
    steps = [1 / (1 + np.exp(-4 * (depths - z) / 8)) for z in (0, 3 * 5.819)]
    assert_binomial(germanium, (steps[0] - steps[1]).sum(axis=0), 512)


def test_a_thick_layer_closes_the_period():
    atoms = built(**WELL | {"cells": 1, "pbc": True})
    assert len(atoms) == 2 * 52 and set(coordination(atoms)) == {4}


@pytest.mark.parametrize("planes", [2, 3, 4, 5])
def test_a_finite_piece_has_no_lone_atom(planes):
    atoms = built(**stack(counted("Ge", planes), pbc=False))
    assert not atoms.pbc.any() and len(coordination(atoms)) == 8 * planes - (planes == 5)


@pytest.mark.parametrize(
    ("axis", "edges"),
    [
        ([1, 0, 0], [[1, 0, 0], [0, 1, 0], [0, 0, 1]]),
        ([1, 1, 0], [[0, 0, 1], [0.5, -0.5, 0], [0.5, 0.5, 0]]),
        ([1, 1, 1], [[0.5, -0.5, 0], [0.5, 0.5, -1], [1, 1, 1]]),
    ],
)
def test_a_wire_is_cut_from_the_crystal(axis, edges):
    primitive = bulk("Si", a=5.431)
    cell = make_supercell(primitive, np.rint(5.431 * (edges @ np.linalg.inv(primitive.cell))))
    block = cell * (8, 8, 2)
    sites = ((block.get_scaled_positions() + 1e-12) % 1 - [0.5, 0.5, 0]) * block.cell.lengths()
    sites = sites[np.hypot(*sites.T[:2]) <= 9]
    atoms = built(shape="wire", axis=axis, radius=9, cells=2)
    assert list(atoms.pbc) == [False, False, True]
    assert atoms.cell[2] == pytest.approx([0, 0, block.cell.lengths()[2]])
    assert sorted(atoms.positions.round(5).tolist()) == sorted(sites.round(5).tolist())
    coordination(atoms)
    coordination(built(shape="wire", axis=axis, radius=3))


@pytest.mark.parametrize(("shape", "dimensions"), [("dot", 3), ("wire", 2)])
def test_a_round_core_in_its_shell(shape, dimensions):
    atoms = built(shape=shape, radius=8, element="Ge", shell=SHELL)
    radii = np.linalg.norm(atoms.positions[:, :dimensions], axis=1)
    assert list(atoms.numbers) == list(np.where(radii <= 8, 32, 14))
    x = (8 / 13) ** dimensions
    a = 5.431 + 0.2 * x + 0.027 * x**2
    assert len(atoms) == len(built(shape=shape, radius=13, lattice_constant=a))
    bonds = np.linalg.norm(vectors_of(atoms, bonds_of(atoms)), axis=1)
    assert bonds == pytest.approx(a * np.sqrt(3) / 4)
    coordination(atoms)


def test_a_box_in_its_shell():
    atoms = built(shape="dot", cells=[1, 2, 3], element="Ge", shell=SHELL, substrate="Si")
    cells = np.floor(atoms.positions / 5.431 + 1e-9)
    assert len(coordination(atoms)) == 8 * 3 * 4 * 5
    assert list(atoms.numbers == 32) == list(((cells >= 1) & (cells <= [1, 2, 3])).all(axis=1))


def test_an_alloy_dot_is_exact_and_has_no_donor():
    atoms = built(shape="dot", cells=2, element={"Si": 1, "Ge": 3})
    assert atoms.get_chemical_formula() == "Ge48Si16" and not atoms.pbc.any()


def test_donors_take_the_nearest_periodic_site():
    atoms = built(**stack(counted("Si", 8)), donors=[[10.8, 10.8, 0], [5.4, 0, 5.4]])
    assert atoms.positions[atoms.numbers == 15] == pytest.approx(
        np.array([[0, 0, 0], [5.431, 0, 5.431]])
    )
    assert built(shape="diamond", cells=2, element="Si", donors=3).symbols.count("P") == 3


def test_the_surface_is_fixed():
    atoms = built(shape="wire", radius=7, cells=2, fix_surface=True, ranks=3)
    assert list(atoms.constraints[0].index) == list(np.flatnonzero(coordination(atoms) < 4))


@pytest.mark.parametrize(
    "keys",
    [
        WELL | {"donors": 2, "pbc": False},
        dict(shape="wire", axis=[1, 1, 1], radius=5, cells=2, element="Ge", shell=SHELL)
        | {"interface_width": 4, "donors": "centre"},
    ],
)
def test_a_seed_gives_the_same_atoms_on_any_ranks(keys):
    atoms = built(**keys)
    text = Path("build.xyz").read_text()
    built(**keys, ranks=3)
    assert Path("build.xyz").read_text() == text and atoms.info["seed"] == 1
    assert list(built(**keys, seed=2).numbers == 32) != list(atoms.numbers == 32)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (dict(shape="stack", cells=2), "'layers' is missing"),
        (stack(), "layers: expected from 1 to"),
        (stack("Si"), "layers: layer 1: expected a map"),
        (stack(SHELL, {"element": "Ge"}), "layer 2: the key 'thickness' is missing"),
        (stack(layer("Si", 5, planes=4)), "'thickness' or 'planes', not both"),
        (stack(SHELL, layer("Ge", 0.5)), "layer 2: a thickness of 0.5 Å holds no atomic plane"),
        (stack(layer("Ga", 5)), "element: dots, wires and stacks are made of Si, Ge and P, not Ga"),
        (stack(counted("Si", 1)), "from 2 to"),
        (stack(layer("Si", 7), layer("Ge", 7), pbc=True), "multiple of 4 atomic planes, not 10"),
        (stack(SHELL, pbc=True, interface_width=9), "exceeds the period"),
        (stack(SHELL, cells=[2, 2, 2]), "cells: a stack takes n or [nx,ny]"),
        (stack(SHELL, cells=1000000), "limit"),
        (stack(SHELL, element="Si"), "'element' does not apply"),
        (stack(SHELL, lattice_constant=4), "lattice_constant: the bonds"),
        (stack(SHELL, lattice_constant=5.5, substrate="Si"), "not both"),
        (stack(SHELL, donors=[0, 0, 50]), "outside the stack"),
        (dict(shape="fcc", cells=1, element="Au", fix_surface=True), "atom 0 is Au"),
        (dict(shape="wire", cells=2), "give 'radius'"),
        (dict(shape="wire", radius=2), "radius: a wire needs at least 3 Å"),
        (dict(shape="wire", radius=5, axis=[1, 1, 2], substrate="Ge"), "axis: expected"),
        (dict(shape="wire", radius=5, cells=[1, 1, 2]), "cells: a wire takes one number"),
        (dict(shape="dot", radius=5, interface_width=2), "needs a 'shell'"),
        (dict(shape="dot", radius=5, shell=counted("Ge", 2)), "shell: 'planes' applies to a stack"),
    ],
)
def test_refusal(keys, cause):
    assert cause in refusal("build", **keys)
