"""Fitting dipoles, polarizabilities and NEP models with charges."""

import re
from pathlib import Path

import ase.io
import numpy as np
import pytest
from ase import Atoms
from charge_models import ChargedNep, DipoleNep, PolarizabilityNep
from harness import refusal, verlitz
from plain import read_xyz
from training import table

SMALL = dict(cutoff=[4, 3.5], channels=3, basis=4, l_max=4, neurons=6, batch=24, seed=1)
TEACHERS = {"dipole": DipoleNep, "polarizability": PolarizabilityNep}


def write_frames(path, count, seed):
    random, corners = np.random.default_rng(seed), np.indices((2, 2, 2)).reshape(3, -1).T[:6]
    shaken = [2.1 * corners + random.uniform(-0.3, 0.3, (6, 3)) for _ in range(count)]
    cell = [[4.6, 0.3, 0], [-0.8, 4.9, 0.4], [0.5, 0.2, 5.3]]
    ase.io.write(path, [Atoms("OHHOHH", x, cell=cell, pbc=n % 2) for n, x in enumerate(shaken)])
    return path


def evaluate(structure, potential, output):
    keys = dict(output=output, overwrite=True, device="cpu", precision="double")
    verlitz("eval", structure=structure, potential=potential, **keys)
    lines = Path(f"{output}.xyz").read_text().splitlines(keepends=True)
    for first in range(0, len(lines), 8):
        Path("frame.xyz").write_text("".join(lines[first : first + 8]))
        yield read_xyz("frame.xyz")


def label(teacher):
    """Writes data.xyz, and returns the frames of test.xyz."""
    list(evaluate(write_frames("plain.xyz", 60, 0), teacher.write("teacher.txt"), "data"))
    return list(evaluate(write_frames("unseen.xyz", 8, 1), "teacher.txt", "test"))


@pytest.mark.parametrize("target", TEACHERS)
def test_a_tensor_is_learnt_and_its_file_gives_the_reported_error(target):
    labels = np.array([frame.numbers(target) for frame in label(TEACHERS[target]())])
    result = verlitz("train", data="data.xyz", test="test.xyz", target=target, steps=600, **SMALL)
    assert Path("train.model").read_text().startswith(f"nep4_{target} 2 H O")
    found = np.array([f.numbers(target) for f in evaluate("unseen.xyz", "train.model", "own")])
    parts = slice(3) if target == "dipole" else [0, 4, 8, 5, 2, 1]
    error = np.sqrt(np.mean((found - labels)[:, parts] ** 2))
    assert error < 0.2 * (labels - labels.mean(axis=0)).std()
    assert table(result)["test"][1] == pytest.approx(1000 * error / 6, abs=0.02)
    verlitz("train", data="data.xyz", target=target, steps=0, overwrite=True, **SMALL)


def test_charges_are_learnt_and_their_file_gives_the_reported_errors():
    labels = label(ChargedNep(2))
    keys = dict(data="data.xyz", test="test.xyz", charge_mode=2, keep_outliers=True, zbl=0)
    result = verlitz("train", steps=500, born_weight=5, **keys, **SMALL)
    assert Path("train.model").read_text().startswith("nep4_charge2 2 H O")
    found = list(evaluate("unseen.xyz", "train.model", "own"))
    for name, place in [("forces", 2), ("born_charges", 4)]:
        own, given = (np.array([f.columns[name] for f in frames]) for frames in (found, labels))
        error = np.sqrt(np.mean((own - given) ** 2))
        assert error < 0.25 * given.std()
        assert table(result)["test"][place] == pytest.approx(1000 * error, abs=0.3)


@pytest.mark.parametrize("target", ["energy", *TEACHERS])
def test_a_model_has_no_error_on_its_own_labels(target):
    """So the trainer's formulas are those of `eval`, but for the end of the reciprocal sum."""
    model = (TEACHERS[target]() if target in TEACHERS else ChargedNep(1)).write("teacher.txt")
    keys = dict(start=model, teacher=model, target=target, steps=0, precision="double")
    result = verlitz("train", data=write_frames("plain.xyz", 6, 0), validation=0, **keys)
    errors = table(result)["training"][1:]
    assert max(errors) < (0.3 if target == "energy" else 0.01)
    assert target in TEACHERS or re.search(r"ε∞ is 1.69\b", result.stdout)


def test_a_start_keeps_its_born_charges_where_the_data_has_none():
    start, plain = ChargedNep(1).write("start.txt"), write_frames("plain.xyz", 12, 0)
    lj = {"kind": "lj", "epsilon": 0.05, "sigma": 1.6, "cutoff": 4}
    keys = dict(data=plain, teacher=lj, start=start, steps=60, seed=1)
    assert "Born charges from 'start'" in verlitz("train", born_weight=5, ranks=2, **keys).stdout
    verlitz("train", born_weight=0, output="free", **keys)
    before, held, free = (
        np.array([frame.columns["born_charges"] for frame in evaluate(plain, model, "own")])
        for model in (start, "train.model", "free.model")
    )
    assert (held - before).std() < 0.3 * (free - before).std()


def test_charged_frames_are_refused():
    Path("ion.xyz").write_text("2\nenergy=-1 charge=-1\nO 0 0 0\nH 1 0 0\n")
    assert "frame 0: has a total charge" in refusal("train", data="ion.xyz", charge_mode=1)


def test_a_fit_with_charges_resumes():
    keys = dict(data=write_frames("plain.xyz", 8, 0), teacher=ChargedNep(1).write("teacher.txt"))
    keys |= dict(charge_mode=1, steps=20, **SMALL)
    verlitz("train", output="whole", **keys)
    verlitz("train", walltime=1e-9, status=75, **keys)
    verlitz("train", resume=True, **keys)
    assert Path("train.model").read_text() == Path("whole.model").read_text()


@pytest.mark.parametrize(
    "keys, cause",
    [
        (dict(target="dipole"), "has no dipole under its usual names"),
        (dict(target="dipole", charge_mode=1), "does not apply to target=dipole"),
        (dict(charge_mode=1, model="spherical", teacher="q.txt"), "charge_mode: needs model=nep"),
        (dict(charge_mode=1, ensemble=2, teacher="q.txt"), "models of the energy alone"),
        (
            dict(charge_mode=1, pbc=[True, True, False], teacher="q.txt"),
            "in all directions or in none",
        ),
        (dict(start="mu.txt"), "give target=dipole"),
        (dict(dipole_key="mu"), "has no use for that label"),
    ],
)
def test_refusals(keys, cause):
    ChargedNep(1).write("q.txt")
    DipoleNep().write("mu.txt")
    assert cause in refusal("train", data=write_frames("plain.xyz", 4, 0), **keys)
