"""A pytest plugin that gives each command its design: an xclbin of the folder STAND_IN_XCLBINS, or
else the XDMA boards that hold it. No design has room for all kernels, and XRT's time to load one
grows as the square of their number."""

import os

import harness

POTENTIALS = [
    "gupta:2",
    "nep:2",
    "spherical:3",
    "neural:1",
    "lj:1",
    "eam:1",
    "tersoff:1",
    "sw:1",
    "keating:1",
    "spline:1",
    "zbl:1",
    "sums",
    "restraints",
    "cascades",
    "switching",
    "slices",
    "spectral",
]
CONTENTS = {
    "mixed": [*POTENTIALS, "coulomb:double"],
    "double": [f"{word}:double" for word in [*POTENTIALS, "coulomb"]],
    "eig": ["dot:2", "bonded:1", "matrix:2"],
    "kernel": ["suite", "suite:double"],
    "bench": ["suite", "spherical:1", "dot:1"],
}
BITSTREAMS = {"dynamics": ["mixed", "double"], "others": ["eig", "kernel", "bench"]}


def choose_design(command: str, precision: str = "mixed") -> None:
    name = "eig" if command == "dos" else command if command in CONTENTS else precision
    if folder := os.environ.get("STAND_IN_XCLBINS"):
        os.environ["VERLITZ_XCLBIN"] = f"{folder}/{name}.xclbin"
    else:
        os.environ["VERLITZ_XDMA"] = os.environ[f"STAND_IN_BOARDS_{name}"]


def pytest_configure() -> None:
    harness.choose_design = choose_design
