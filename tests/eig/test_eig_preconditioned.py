"""The preconditioned filter serves structures too large for a dense solve. It is compared with
the plain filter, which `precision=double` selects and the other tests compare with dense solves.

Run as a script, with a first and a last seed, this file compares more random structures.
"""

import contextlib
import re
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

import h5py  # noqa: E402
import numpy as np  # noqa: E402
import pytest  # noqa: E402
from harness import verlitz  # noqa: E402

DOT = dict(structure={"shape": "dot", "radius": 23}, spin_orbit=False, levels=6, seed=1)


def solve(**keys):
    """Returns the levels and the number of products."""
    printed = verlitz("eig", overwrite=True, **keys).stdout
    with h5py.File("eig.h5") as file:
        return file["eigenvalues"][:], int(re.search(r"from (\d+) products", printed)[1])


def random_keys(seed):
    random = np.random.default_rng(seed)
    alloy = {"Si": (share := round(random.uniform(0.05, 0.95), 2)), "Ge": round(1 - share, 2)}
    donors, cells = int(random.integers(0, 4)), random.integers(5, 11, 3).tolist()
    keys = dict(
        levels=int(random.choice([1, 2, 6, 10, 14])),
        band=str(random.choice(["conduction", "conduction", "valence"])),
        spin_orbit=bool(random.random() < 0.25),
        seed=seed,
    )
    shapes = [
        dict(shape="dot", cells=cells),
        dict(shape="dot", radius=random.uniform(21, 29)),
        dict(shape="dot", cells=cells, element=alloy),
        dict(shape="dot", radius=17, element="Ge", shell={"element": "Si", "thickness": 8}),
        dict(shape="wire", radius=random.uniform(14, 22), cells=8, element=alloy),
        dict(shape="diamond", cells=cells, element=alloy, lattice_constant=5.65 - 0.22 * share),
    ]
    kind = seed % len(shapes)
    verlitz("build", output="built", donors=donors, seed=seed, overwrite=True, **shapes[kind])
    keys["structure"] = "built.xyz"
    if kind > 1:
        verlitz("relax", structure="built.xyz", potential="keating", output="r", overwrite=True)
        keys.update(structure="r.xyz", parameters="niquet")
    if kind < 4 and random.random() < 0.5:
        keys["field"] = (random.normal(size=3) * random.choice([0.003, 0.03])).tolist()
    if kind < 4 and random.random() < 0.2:
        keys["magnetic_field"] = random.normal(0, 3, 3).tolist()
    if kind >= 4 and random.random() < 0.3:
        keys["k"] = [0, 0, 0.2]
    return keys


def test_a_dot_has_the_plain_filters_levels_from_fewer_products():
    levels, products = solve(**DOT)
    expected, plain_products = solve(precision="double", **DOT)
    assert levels == pytest.approx(expected, abs=1e-9)
    assert products < 0.75 * plain_products


@pytest.mark.parametrize("later", [dict(ranks=2), dict(device="sim", max_steps=400, status=1)])
def test_a_stop_inside_a_preconditioned_round_resumes(later):
    expected, products = solve(**DOT)
    verlitz("eig", max_steps=390, status=1, overwrite=True, **DOT)
    verlitz("eig", resume=True, **{"max_steps": 700, "status": 1, **later}, **DOT)
    printed = verlitz("eig", resume=True, **DOT).stdout
    with h5py.File("eig.h5") as file:
        assert file["eigenvalues"][:] == pytest.approx(expected, abs=1e-9)
    assert int(re.search(r"from (\d+) products", printed)[1]) < 1.4 * products


def silicon(cells):
    return {"shape": "diamond", "element": "Si", "cells": cells, "lattice_constant": 5.431}


def test_a_level_on_the_gaps_bound_is_kept():
    """A perfect crystal has the bulk's threefold valence edge, which is also the gap's bound."""
    keys = dict(structure=silicon(6), band="valence", spin_orbit=False, levels=3, seed=1)
    found, products = solve(**keys)
    assert found == pytest.approx([-0.015718] * 3, abs=1e-6)
    assert products < solve(precision="double", **keys)[1]


def test_the_window_holds_the_bands_start_while_the_block_is_far_from_it():
    """The block first settles on a cluster 1.36 eV into the band."""
    keys = dict(structure=silicon(2), band="valence", levels=6, seed=1)
    found, products = solve(**keys)
    expected, plain_products = solve(precision="double", **keys)
    assert found == pytest.approx(expected, abs=1e-9)
    assert products < 1.5 * plain_products


def test_a_solve_whose_gap_was_sought_is_still_preconditioned_once_resumed():
    keys = dict(DOT, structure={"shape": "dot", "cells": 6, "donors": "none"}, parameters="niquet")
    expected, products = solve(**keys)
    stop = verlitz("eig", max_steps=600, status=1, overwrite=True, **keys)
    assert "are open" in stop.stderr  # so the search for the gap is over
    printed = verlitz("eig", resume=True, **keys).stdout
    with h5py.File("eig.h5") as file:
        assert file["eigenvalues"][:] == pytest.approx(expected, abs=1e-9)
    assert int(re.search(r"from (\d+) products", printed)[1]) < 1.2 * products


def compare(seed):
    keys = random_keys(seed)
    levels, products = solve(**keys)
    expected, plain_products = solve(precision="double", **keys)
    assert levels == pytest.approx(expected, abs=1e-9), keys
    return products / plain_products, keys


def test_a_random_alloy_has_the_plain_filters_levels():
    assert compare(2)[0] < 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for seed in range(int(sys.argv[1]), int(sys.argv[2]) + 1):
            share, keys = compare(seed)
            print(f"{share:.2f} of the plain filter's products: {keys}", flush=True)
