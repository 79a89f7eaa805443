"""Ranges of frames, /thermo as CSV, and the commands on every format."""

from pathlib import Path

import ase.io
import h5py
import numpy as np
import pytest
from foreign_files import through_xyz
from harness import refusal, verlitz
from numpy.testing import assert_allclose, assert_array_equal

GOLD = {"shape": "fcc", "element": "Au", "cells": 2}


@pytest.fixture
def run():
    keys = {
        "thermo_every": 2,
        "trajectory_every": 5,
        "temperature": 300,
        "seed": 1,
        "output": "run",
    }
    verlitz("md", structure=GOLD, potential="gold", stages=[{"steps": 10}, {"steps": 15}], **keys)
    return "run.h5md"


def test_ranges_of_frames(run):
    verlitz("export", run, output="run.lammpstrj")
    verlitz("export", run, output="all.xyz")
    for path in run, "run.lammpstrj", "all.xyz":
        for keys, steps in [
            ({"frames": [1, 4], "every": 2}, [5, 15]),
            ({"frames": -2}, [20, 25]),
            ({"frame": -3}, [15]),
        ]:
            assert [frame.info["step"] for frame in through_xyz(path, **keys)] == steps
        assert "its frames are 0 to 5" in refusal("export", path, frames=[2, 6], output="no")
    assert through_xyz(run, stage=2)[0].info["step"] == 15
    assert "the last of 6" in verlitz("export", "all.xyz", output="last.vasp").stdout
    assert_allclose(ase.io.read("last.vasp").positions, ase.io.read("all.xyz").positions)
    assert "holds one frame" in refusal("export", run, frames=[0, 1], output="no.data")


@pytest.mark.parametrize(
    ("keys", "rows"), [({}, np.s_[:]), ({"frames": [2, 4], "every": 2, "ranks": 2}, np.s_[5:11:2])]
)
def test_thermo_as_csv(run, keys, rows):
    assert "temperature in K" in verlitz("export", run, output="run.csv", **keys).stdout
    table = np.genfromtxt("run.csv", delimiter=",", names=True)
    with h5py.File(run) as file:
        assert table.dtype.names[:2] == ("step", "time")
        assert sorted(table.dtype.names) == sorted(file["thermo"])
        for name, series in file["thermo"].items():
            assert_array_equal(table[name], series[rows])
    verlitz("plot", "run.csv")
    assert "has no /thermo" in refusal("export", "run.final.xyz", output="no.csv")
    assert not list(Path().glob("no*"))


@pytest.mark.parametrize("ending", ["data", "lammpstrj", "vasp", "cif"])
def test_commands_find_the_same_in_every_format(run, ending):
    verlitz("export", run, frame=-1, output="last.xyz")
    verlitz("export", run, frame=-1, output=f"last.{ending}")
    found = []
    for path in "last.xyz", f"last.{ending}":
        keys = {"structure": path, "potential": "gold", "precision": "double", "overwrite": True}
        verlitz("eval", **keys)
        verlitz("md", steps=2 * (ending != "cif"), **keys)  # a CIF has no velocities
        verlitz("analyze", path, kind="rdf", overwrite=True)
        forces = ase.io.read("eval.xyz").get_forces()
        found.append([forces, ase.io.read("md.final.xyz").positions, np.loadtxt("analyze.txt")])
    for one, other in zip(*found, strict=True):
        assert_allclose(one, other, atol=1e-7)
