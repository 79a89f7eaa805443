"""Levels of dots, against reference levels and an independent Hamiltonian."""

import ase.io
import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from harness import DATA, ROOT, SANITIZED, SHARED, instruction_sets, refusal, verlitz
from scipy.optimize import minimize_scalar
from tight_binding import LATTICE, bulk_bands, check_vectors, hamiltonian, solve

CASES = DATA / "tight_binding"
BOX2, BOX3, SPHERE = (CASES / f"sip-{name}.xyz" for name in ("box2", "box3", "sphere15"))


def reference(path, band):
    rows = [line.split() for line in path.read_text().splitlines()]
    return np.array([float(row[2]) for row in rows if row[0] == band[0]])


def reference_cases():
    paths = {path.name: path for path in CASES.glob("*.txt")}
    if SANITIZED:
        paths = {name: path for name, path in paths.items() if "box2" in name}
    else:
        paths |= {path.name: path for path in (SHARED / "tight-binding" / "cases").glob("*.txt")}
    bands = ("conduction", "valence")
    cases = [(paths[name], band) for name in sorted(paths) for band in bands]
    return [
        pytest.param(path, band, 1 + (n + n // 4) % 4, id=f"{path.stem}-{band}")
        for n, (path, band) in enumerate(cases)
        if len(reference(path, band))
    ]


def check_reference(path, band, levels=None, **keys):
    expected = reference(path, band)
    structure = path.with_name(path.stem.removesuffix("-so") + ".xyz")
    spin_orbit = path.stem.endswith("-so")
    levels = levels or len(expected)
    found = solve(structure=structure, spin_orbit=spin_orbit, band=band, levels=levels, **keys)
    assert abs(found["eigenvalues"] - expected[:levels]).max() < 1e-9
    copies = (abs(expected[:, None] - expected) < 1e-8).sum(axis=1)
    known = abs(expected - expected[-1])[:levels] > 1e-8  # the list may cut its last level
    assert (found["multiplicities"] == copies[:levels])[known].all()
    return found


def dense_levels(atoms, spin_orbit, band, count, **model):
    matrix, valence_states = hamiltonian(atoms, spin_orbit, **model)
    levels = np.linalg.eigvalsh(matrix.toarray())
    side = levels[valence_states:] if band == "conduction" else levels[:valence_states][::-1]
    return matrix, side[:count]


def save(atoms):
    ase.io.write("dot.xyz", atoms)
    return "dot.xyz"


@pytest.mark.parametrize(("path", "band", "ranks"), reference_cases())
def test_reference_levels(path, band, ranks):
    check_reference(path, band, ranks=ranks)


@pytest.mark.parametrize(
    ("case", "band", "ranks"),
    [
        ("sip-sphere15", "conduction", 1),
        ("sip-box3-so", "valence", 2),
        ("sip-box2-so", "conduction", 3),
        ("si-box2", "valence", 4),
    ],
)
def test_lanczos_finds_every_copy(case, band, ranks):
    check_reference(CASES / f"{case}.txt", band, 9, method="lanczos", ranks=ranks)


@pytest.mark.parametrize("precision", ["mixed", "double"])
@pytest.mark.parametrize("case", ["sip-box3", "sip-box2-so"])
def test_instruction_sets_and_threads(case, precision):
    for simd in instruction_sets():
        check_reference(
            CASES / f"{case}.txt", "conduction", 7, simd=simd, precision=precision, threads=3
        )


def test_no_level_is_lost_in_200_random_starts():
    for seed in range(10 if SANITIZED else 200):
        case = ["sip-sphere15", "sip-box3", "sip-box2-so", "si-box2"][seed % 4]
        band = "valence" if seed % 3 == 0 else "conduction"
        method = "lanczos" if seed % 5 == 0 else "filter"
        check_reference(CASES / f"{case}.txt", band, 1 + seed % 7, seed=seed, method=method)


def test_levels_far_apart_converge_although_their_filters_are_short():
    quarters = [(0, 0, 0), (1, 1, 1), (3, 3, 1), (3, 1, 3), (2, 2, 0), (1, 3, 3), (2, 0, 2)]
    atoms = ase.Atoms("Si7", np.array(quarters) * LATTICE / 4)
    ase.io.write("dot.xyz", atoms)
    field = [-0.126, -0.05, 0.011]
    verlitz("export", "dot.xyz", output="h.mtx", spin_orbit=False, field=field)
    expected = np.linalg.eigvalsh(scipy.io.mmread("h.mtx").toarray())[4::-1]  # five bonds
    keys = dict(structure="dot.xyz", band="valence", levels=5, spin_orbit=False, field=field)
    for seed in range(10 if SANITIZED else 150):
        assert abs(solve(**keys, seed=seed)["eigenvalues"] - expected).max() < 1e-8


def test_a_hundred_levels():
    matrix, expected = dense_levels(ase.io.read(BOX2), True, "conduction", 100)
    found = solve(structure=BOX2, levels=100, vectors=True, ranks=2)
    assert abs(found["eigenvalues"] - expected).max() < 1e-9
    check_vectors(matrix, found)


def rough_dot(rng):
    """Shuffled and moved, with either sublattice first, holes, donors and a gate's potential."""
    atoms = ase.io.read(CASES / "si-box2.xyz")
    atoms = atoms[rng.permutation(len(atoms))[:58]]
    atoms = atoms[(atoms.get_all_distances() < 2.8).sum(axis=1) > 1]
    atoms.numbers[rng.choice(len(atoms), rng.integers(4), replace=False)] = 15
    atoms.positions = rng.choice([-1, 1]) * atoms.positions + rng.integers(-9999, 9999, 3) / 100
    atoms.arrays["potential"] = rng.uniform(-0.1, 0.1, len(atoms)).round(6) + rng.integers(-3, 4)
    return atoms


@pytest.mark.parametrize("seed", range(8))
def test_random_dots_match_the_dense_hamiltonian(seed):
    rng = np.random.default_rng(seed)
    atoms, model = rough_dot(rng), {"field": rng.uniform(-0.3, 0.3, 3).tolist()}
    spin_orbit, band = seed % 2 == 1, "valence" if seed & 2 else "conduction"
    matrix, expected = dense_levels(atoms, spin_orbit, band, 7, **model)
    keys = {"method": "lanczos" if seed & 4 else "filter", "ranks": 1 + seed % 3, **model}
    found = solve(
        structure=save(atoms), spin_orbit=spin_orbit, band=band, levels=7, vectors=True, **keys
    )
    assert abs(found["eigenvalues"] - expected).max() < 1e-9
    check_vectors(matrix, found)
    density = (abs(found["eigenvectors"]) ** 2).reshape(7, len(atoms), -1).sum(axis=2)
    assert abs(found["density"] - density).max() < 1e-14


@pytest.mark.parametrize("band", ["conduction", "valence"])
@pytest.mark.parametrize("model", [{}, {"field": [6, 0, 0]}, {"u0": 6.0, "epsilon": 5.0}])
def test_the_gap_is_found_under_strong_potentials(band, model):
    atoms = ase.io.read(BOX2)
    atoms.numbers[:: 64 if model else 4] = 15
    _, expected = dense_levels(atoms, False, band, 5, **model)
    found = solve(structure=save(atoms), spin_orbit=False, band=band, levels=5, **model)
    assert abs(found["eigenvalues"] - expected).max() < 1e-9
    assert "gap was found" in found["stderr"]


def dot_with_wells(donors=(), well=0):
    atoms = ase.io.read(CASES / "si-box2.xyz")
    order = np.argsort(np.linalg.norm(atoms.positions - atoms.positions.mean(axis=0), axis=1))
    atoms.numbers[order[list(donors)]] = 15
    atoms.arrays["potential"] = np.where(np.arange(len(atoms)) == order[0], float(well), 0)
    return atoms


@pytest.mark.parametrize("band", ["conduction", "valence"])
@pytest.mark.parametrize(
    ("wells", "model"),
    [
        ({"donors": [0]}, {"u0": 7}),
        ({"donors": [0]}, {"u0": -7}),
        ({"donors": range(64)}, {}),
        ({"donors": range(5)}, {}),
        ({"well": -6}, {"field": [1, 2, 0]}),
    ],
)
def test_deep_levels_are_counted_from_the_right_one(band, wells, model):
    atoms = dot_with_wells(**wells)
    _, expected = dense_levels(atoms, False, band, 4, **model)
    found = solve(structure=save(atoms), spin_orbit=False, band=band, levels=4, **model)
    assert abs(found["eigenvalues"] - expected).max() < 1e-9


@pytest.mark.parametrize(
    ("wells", "model"),
    [({"donors": [0]}, {"u0": 30}), ({"donors": [0]}, {"u0": 100}), ({"well": -40}, {})],
)
def test_a_level_far_below_the_gap_is_not_passed_over(wells, model):
    """The dense matrix has more levels below its widest gap than there are bonds."""
    atoms = dot_with_wells(**wells)
    matrix, bonds = hamiltonian(atoms, False, **model)
    assert (np.linalg.eigvalsh(matrix.toarray()) < -0.6).sum() > bonds
    for band, ranks in [("conduction", 1), ("valence", 2)]:
        keys = {"structure": save(atoms), "band": band, "ranks": ranks, "seed": 1}
        assert "close the gap" in refusal("eig", spin_orbit=False, **keys, **model)


def test_keys_that_can_change_nothing_are_named():
    keys = {"u0": 3, "epsilon": 10, "precision": "mixed"}
    pure = {"structure": CASES / "si-box2.xyz", "spin_orbit": False, "levels": 1}
    notes = solve(method="lanczos", **pure, **keys)["stderr"]
    assert all(f"{key}: has no effect" in notes for key in keys)
    assert "no effect" not in solve(**{**pure, "structure": BOX2}, **keys)["stderr"]


def test_overlapping_bands_are_refused_but_can_be_asked_for_by_energy():
    keys = {"structure": BOX2, "spin_orbit": False, "field": [12, 0, 0]}
    for strength in (8, 12):
        assert "close the gap" in refusal("eig", **{**keys, "field": [strength, 0, 0]})
    matrix, _ = hamiltonian(ase.io.read(BOX2), False, field=keys["field"])
    levels = np.linalg.eigvalsh(matrix.toarray())
    assert abs(solve(above=0.5, **keys)["eigenvalues"] - levels[levels > 0.5][:10]).max() < 1e-9


def test_a_single_atom_on_three_ranks():
    found = solve(structure={"shape": "dot", "radius": 1, "donors": "none"}, ranks=3, levels=14)
    assert (
        abs(found["eigenvalues"] - np.repeat([13.7895, 19.1165, 27.84832], [10, 2, 2])).max() < 1e-9
    )


@pytest.mark.parametrize("spin_orbit", [False, True])
def test_the_table_counts_from_the_bulk_band_edges(spin_orbit):
    filled = 8 if spin_orbit else 4
    valley = minimize_scalar(
        lambda k: bulk_bands(np.array([k, 0, 0]), spin_orbit)[filled], bounds=(0.7, 0.9)
    )
    top = bulk_bands(np.zeros(3), spin_orbit)[filled - 1]
    for band, edge in [("conduction", valley.fun), ("valence", top)]:
        found = solve(structure=BOX2, spin_orbit=spin_orbit, band=band, levels=1)
        row = found["stdout"].split("residual\n")[1].split()
        assert float(row[1]) == pytest.approx(found["eigenvalues"][0], abs=1e-10)
        assert int(row[2]) == found["multiplicities"][0]
        assert float(row[3]) == pytest.approx(1000 * (float(row[1]) - edge), abs=3e-3)
        assert " ".join(row[:5]) in " ".join(verlitz("info", "eig.h5").stdout.split())


def strained(atoms):
    atoms.positions *= 1.01


def slightly_strained(atoms):
    atoms.positions[:, 2] *= 1.0005


def rotated(atoms):
    atoms.rotate(30, "z")


def periodic(atoms):
    """With a period that stretches the bonds through the cell's face."""
    atoms.set_cell([3.02 * LATTICE] * 3)
    atoms.pbc = [True, False, False]


def alloyed(atoms):
    atoms.symbols[200] = "Ge"


def doubled(atoms):
    atoms.positions[200] = atoms.positions[7]


def interstitial(atoms):
    atoms.positions[200] = LATTICE / 2


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (strained, "strained: atom 0 has a bond of 2.3752"),
        (slightly_strained, "strained, rotated or disordered"),
        (rotated, "rotated"),
        (periodic, "strained, rotated or disordered: the bond between atoms"),
        (alloyed, "atom 200 is Ge"),
        (doubled, "on the same site"),
        (interstitial, "atom 200 is not on the diamond lattice"),
    ],
)
def test_other_lattices_are_refused(spoil, cause, tmp_path):
    atoms = ase.io.read(BOX3)
    spoil(atoms)
    for ranks in (1, 3):
        message = refusal("eig", structure=save(atoms), ranks=ranks)
        assert "dot.xyz" in message and cause in message
    assert [path.name for path in tmp_path.iterdir()] == ["dot.xyz"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"matrix": "a.mtx"}, "not both"),
        ({"above": 0, "below": 1}, "not both"),
        ({"above": 0, "band": "valence"}, "band:"),
        ({"field": 0.1}, "field: expected three"),
        ({"levels": 173, "band": "valence"}, "the band has only 172"),
        ({"levels": 5000}, "limit of 2000"),
    ],
)
def test_bad_keys_are_refused(keys, cause):
    assert cause in refusal("eig", structure=BOX2, **keys)


def test_the_example_runs():
    smaller = {"structure.cells": 3}
    assert (
        "10 levels" in verlitz("eig", ROOT / "inputs" / "donor.yaml", output="x", **smaller).stdout
    )


def sites(atoms):
    quarters = np.rint(atoms.positions / (LATTICE / 4))
    assert abs(atoms.positions - quarters * LATTICE / 4).max() < 1e-9
    return sorted(zip(map(tuple, quarters), atoms.symbols, strict=True))


def build(ranks=1, **keys):
    verlitz("build", shape="dot", output="built", overwrite=True, ranks=ranks, **keys)
    return ase.io.read("built.xyz")


@pytest.mark.parametrize(
    ("case", "keys"),
    [
        ("si-box2", {"cells": 2, "donors": "none"}),
        ("sip-box2", {"cells": [2, 2, 2], "donors": "centre"}),
        ("sip-box3", {"cells": 3, "ranks": 3}),
        ("sip-sphere15", {"radius": 15, "ranks": 2}),
    ],
)
def test_build_makes_the_reference_dots(case, keys):
    atoms = build(**keys)
    assert sites(atoms) == sites(ase.io.read(CASES / f"{case}.xyz"))
    assert not atoms.pbc.any()


def test_build_places_donors():
    scattered = build(cells=[4, 3, 2], donors=17, seed=5)
    assert scattered.get_chemical_formula() == "P17Si175"
    assert sites(build(3, cells=[4, 3, 2], donors=17, seed=5)) == sites(scattered)
    assert sites(build(cells=[4, 3, 2], donors=17, seed=6)) != sites(scattered)
    points = [[3.0, 4.0, 5.0], [15.0, 9.0, 2.0]]
    atoms = build(2, cells=[4, 3, 2], donors=points)
    nearest = [np.linalg.norm(atoms.positions - point, axis=1).argmin() for point in points]
    assert list(np.flatnonzero(atoms.numbers == 15)) == nearest


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"donors": 65}, "only 64 sites"),
        ({"donors": [[0, 0, 0], [0.1, 0, 0]]}, "earlier donor"),
        ({"donors": [50, 0, 0]}, "outside the dot"),
        ({"donors": [[1, 2]]}, "three numbers"),
        ({"donors": "middle"}, "expected centre"),
        ({"element": "Au"}, "made of Si, Ge and P, not Au"),
    ],
)
def test_build_refuses_bad_donors(keys, cause):
    assert cause in refusal("build", shape="dot", cells=2, **keys)


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("spin_orbit", [False, True])
def test_export_writes_the_hamiltonian(spin_orbit, ranks):
    atoms, field = rough_dot(np.random.default_rng(ranks)), [0.1, -0.2, 0.3]
    expected, valence_states = hamiltonian(atoms, spin_orbit, field=field)
    keys = {"input": save(atoms), "spin_orbit": spin_orbit, "field": field, "ranks": ranks}
    verlitz("export", output="h.mtx", **keys)
    verlitz("export", output="h", format="csr", **keys)
    with h5py.File("h.h5") as file:
        arrays = tuple(file[name][:] for name in ("data", "indices", "indptr"))
        csr = scipy.sparse.csr_matrix(arrays, shape=file.attrs["shape"])
    assert csr.has_canonical_format
    assert abs(csr - expected).max() < 1e-12
    assert abs(scipy.io.mmread("h.mtx") - csr).max() < 1e-14
    levels = np.linalg.eigvalsh(expected.toarray())[valence_states - 1 :]
    for name in ("h.mtx", "h.h5"):
        found = solve(matrix=name, above=levels[:2].mean(), levels=6, ranks=ranks, method="filter")
        assert abs(found["eigenvalues"] - levels[1:7]).max() < 1e-9
        assert f"entries    {csr.nnz}" in verlitz("info", name).stdout


def test_a_multiplicity_is_complete_only_if_all_copies_were_found():
    """The last level has 12 copies, and the block grows just before the solve ends."""
    structure = {"shape": "diamond", "element": "Si", "cells": 2, "lattice_constant": 5.55}
    keys = dict(parameters="niquet", spin_orbit=False, band="valence", levels=13, threads=1)
    verlitz("eig", structure=structure, seed=2, **keys)
    with h5py.File("eig.h5") as file:
        multiplicities = file["multiplicities"]
        assert multiplicities[-1] == 12 or not multiplicities.attrs["last_is_complete"]
