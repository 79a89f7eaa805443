"""The named sets as users build them: each fits its card by the translator's estimate, holds every
kernel of its job, and computes what the CPU does with the hot kernels that the search chose."""

import contextlib
from pathlib import Path
from typing import Any

import ase.io
import h5py
import pytest
from ewald import BORN_MAYER
from fpga import stand_ins
from harness import verlitz
from potentials.test_classical import IONS, salt
from reference import RandomNep
from three_body_models import (
    SW_COLUMNS,
    TERSOFF_COLUMNS,
    diamond,
    random_sw,
    random_tersoff,
    write_entries,
)

AU147 = {"shape": "icosahedron", "element": "Au", "shells": 4}
CRYSTAL = {"shape": "fcc", "element": "Au", "cells": [2, 2, 2]}
RUN = dict(structure=CRYSTAL, ensemble="langevin", temperature=600, steps=4, ranks=2)
NEMD: dict[str, Any] = dict(
    structure=CRYSTAL | {"cells": [1, 1, 4]}, conductivity="nemd", slices={"every": 2}
)
NEMD |= dict(coupling_time=10)
SPECTRAL = dict(ensemble="nvt", conductivity="hnemd", driving_force=[0, 0, 0.01], spectral=True)
SPECTRAL |= dict(spectral_bins=16, timestep=2, sample_every=1, correlation_time=2)
DIRECT = IONS | {"coulomb": "direct"}
EWALD = [BORN_MAYER | {"cutoff": 5}, {"kind": "coulomb", "cutoff": 5, "accuracy": 1e-4}]
SIGE = {"shape": "diamond", "element": ["Si", "Ge"], "cells": 1, "seed": 1}
ZBL = {"kind": "zbl", "cutoff": 3.2}
DOT = dict(structure={"shape": "dot", "cells": [2, 1, 1]}, levels=2)
ALLOY = dict(structure=SIGE, parameters="niquet", k=[0.1, 0.2, 0.3], levels=2)


def result_of(command: str, device: str, **keys: Any) -> Any:
    verlitz(command, device=device, output=device, seed=1, **keys)
    if command == "eig":
        with h5py.File(f"{device}.h5") as file:
            return file["eigenvalues"][:]
    if command == "eval":
        return ase.io.read(f"{device}.xyz").get_forces()
    return ase.io.read(f"{device}.final.xyz").positions


@pytest.mark.parametrize(
    ("card", "words", "command", "keys", "limit"),
    [
        ("u55c", "nep", "md", dict(RUN, potential="nep.txt"), 1e-6),
        ("u55c", "spherical", "md", dict(RUN, potential="gold"), 1e-6),
        ("u55c", "ions", "md", dict(RUN, structure="salt.xyz", potential=DIRECT), 1e-6),
        ("u55c", "spline pme", "md", dict(RUN, structure="bulk.xyz", potential=EWALD), 1e-6),
        ("u55c", "tersoff", "md", dict(RUN, structure="sic.xyz", potential="tersoff.txt"), 1e-6),
        ("u55c", "sw", "md", dict(RUN, structure="sic.xyz", potential="sw.txt"), 1e-6),
        ("u55c", "keating", "md", dict(RUN, structure=SIGE, potential="keating"), 1e-6),
        ("u55c", "gupta zbl sums", "md", dict(RUN, potential=["gupta", ZBL]), 1e-6),
        ("u55c", "gupta slices", "md", dict(RUN, potential="gupta") | NEMD, 1e-6),
        ("u55c", "gupta spectral", "md", dict(RUN, potential="gupta") | SPECTRAL, 1e-6),
        ("u55c", "dot", "eig", DOT, 1e-9),
        ("u55c", "bonded", "eig", ALLOY, 1e-9),
        ("kc705", "au147", "eval", dict(structure=AU147, potential="gold-clusters"), 2e-4),
    ],
)
def test_set(
    card: str,
    words: str,
    command: str,
    keys: dict[str, Any],
    limit: float,
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    RandomNep(("Au",)).write("nep.txt")
    ase.io.write("salt.xyz", salt(False))
    ase.io.write("bulk.xyz", salt(True))
    ase.io.write("sic.xyz", diamond(["Si", "C"], 2.3))
    write_entries("tersoff.txt", random_tersoff(["Si", "C"]), TERSOFF_COLUMNS)
    write_entries("sw.txt", random_sw(["Si", "C"]), SW_COLUMNS)
    built, folder = stand_ins.design("all", card, *words.split()), Path("cards").resolve()
    for report in built.glob("kernels/*/translation.txt"):
        assert "floating-point recurrence" not in report.read_text(), report
    with contextlib.ExitStack() as stack:
        if card == "kc705":
            device, settings = "xdma", stack.enter_context(stand_ins.xdma_boards(folder, built, 1))
        else:
            device, settings = "xrt", stand_ins.alveo_cards(folder, built / "verlitz.xclbin", 2)
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        found = result_of(command, device, **keys)
    assert found == pytest.approx(result_of(command, "cpu", precision="double", **keys), abs=limit)
