"""A device that gives wrong numbers is caught before its first result is used.

`sim` plays that device. A fault multiplies some numbers of one kernel's array; see docs/devices.md.
"""

import subprocess
import sys
from pathlib import Path

import h5py
import pytest
import scipy.io
import scipy.sparse
from harness import DATA, PROGRAM, SANITIZED, command_line, environment, refusal, verlitz

CRYSTAL = {"shape": "fcc", "element": "Au", "cells": 2}  # perfect, so it has no forces
GOLD = {"structure": CRYSTAL, "potential": {"kind": "gupta", "cutoff": 4.5}, "seed": 1}
RUN = {**GOLD, "ensemble": "langevin", "temperature": 300, "steps": 10}
PARTICLE = {**GOLD, "structure": {"shape": "icosahedron", "element": "Au", "shells": 3}}
DOT = {"structure": {"shape": "dot", "cells": 1}, "spin_orbit": False, "levels": 2, "seed": 1}
MATRIX = {"matrix": "chain.mtx", "levels": 2, "seed": 1}

FORCES = "scatter_pair_forces 9 double 0 1 1.001"
PRODUCT = "dot_product 4 double 0 1 1.000001"
MATMUL = "multiply_tiles 2 float 0 1 1.001"


@pytest.fixture
def spoil(monkeypatch):
    chain = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (40, 40))
    scipy.io.mmwrite("chain.mtx", chain)
    monkeypatch.setenv("VERLITZ_SIM_AUTO", "1")
    return lambda fault: monkeypatch.setenv("VERLITZ_SIM_FAULT", fault)


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (FORCES, "a force in a trial"),
        ("scatter_pair_forces 9 double 0 1 0", "a force in a trial"),
        ("scatter_pair_forces 9 double 0 1 nan", "a force in a trial is nan"),
        ("gupta_forces 10 float 0 1 1.001", "a force in a trial"),
        ("gupta_forces 11 double 0 1 1.001", "an atom's energy"),
        ("step_atoms 8 float 0 1 0", "a force in a trial"),
        ("rank_sites 7 double 0 1 0", "a force in a trial"),
        ("scan_tiles 0 double 0 1 0", "the CPU evaluates"),
        ("step_atoms 0 double 3 10 1.000001", "a Verlet step"),
        ("scatter_pair_forces 9 double 384 1 1.01", "an atom's virial"),
        ("add_tally_parts 4 double 0 1 0", "the virial of a trial"),
        ("observe_blocks 9 double 0 1 0", "a sum over the atoms"),
        ("drive_atoms 0 double 3 10 1.000001", "a drive of the heat current"),
        ("advance_atoms 0 double 0 10 1.000001", "a position after a Verlet step"),
        ("advance_atoms 0 double 4 10 nan", "a Verlet step"),
        ("scale_velocities 0 double 3 10 1.000001", "after rescaling"),
        ("thermostat_atoms 0 double 5 10 0", "after the thermostat"),
        ("restrain_atoms 1 double 0 1 1.001", "a force from an electric field"),
        ("blend_forces 1 double 0 1 1.001", "a switched force"),
        ("record_signals 6 float 0 1 1.01", "the spectral heat current"),
        ("transform_signals 7 double 0 1 1.01", "the spectral heat current"),
        ("find_step_rates 4 double 0 1 0", "the length of a step"),
        ("brake_atoms 0 double 3 10 1.000001", "after electronic stopping"),
        ("deform_atoms 3 double 1 10 1.000001", "a change of the cell"),
    ],
)
def test_each_kernel_of_a_run_is_tried(spoil, fault, cause):
    spoil(fault)
    message = refusal("md", status=1, device="sim", **RUN)
    assert "sim 0 gives wrong numbers" in message and cause in message
    assert list(files()) == ["chain.mtx"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("spline_forces 10 float 0 1 1.01", "a force in a trial"),
        ("mesh_spread 3 double 0 1 1.01", "in a trial"),
        ("mesh_virial 5 double 0 1 2", "the virial of a trial"),
        ("mesh_interpolate 4 double 35 4 1.01", "the energy of atom"),
    ],
)
def test_the_mesh_and_the_splines_are_tried(spoil, fault, cause):
    spoil(fault)
    pairs = {"kind": "morse", "cutoff": 4.5, "pairs": {"Au-Au": {"d0": 0.5, "alpha": 1.6, "r0": 3}}}
    potential = [pairs, {"kind": "coulomb", "charges": 1, "cutoff": 4.5, "accuracy": 1e-3}]
    assert cause in refusal("eval", status=1, device="sim", structure=CRYSTAL, potential=potential)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("gupta_forces 11 double 20 1 1.001", "the energy of atom"),
        ("gupta_forces 10 float 1500 1 1.01", "a force on atom"),
        ("scatter_pair_forces 9 double 100 9999 nan", "is nan there"),
        ("scatter_pair_forces 9 double 100 9999 0.99", "the sum of the forces"),
    ],
)
def test_a_fault_that_shows_only_at_size(spoil, fault, cause):
    spoil(fault)
    assert cause in refusal("eval", status=1, device="sim", **PARTICLE)


@pytest.mark.parametrize(
    ("fault", "keys"),
    [
        (PRODUCT, DOT),
        ("dot_product 4 double 0 1 0", {**DOT, "spin_orbit": True}),
        ("dot_product 4 double 0 1 nan", {**DOT, "method": "lanczos"}),
        ("dot_expectation 10 double 0 1 1.00001", DOT),
        ("sparse_product 5 double 38 1 1.000001", MATRIX),
        ("subtract_shift 1 double 0 1 1.000001", {**MATRIX, "method": "lanczos"}),
        ("collect_vectors 5 double 0 1 1.000001", {**MATRIX, "method": "lanczos"}),
        ("draw_columns 0 double 0 1 0", MATRIX),
        ("add_shares 3 double 0 1 1.00001", MATRIX),
        ("add_symmetry_image 0 double 0 1 1.000001", MATRIX),
        ("project_block 7 double 0 1 1.00001", MATRIX),
        ("rotate_block 6 double 0 1 1.000001", MATRIX),
        ("square_residuals 8 double 0 1 1.00001", MATRIX),
        ("load_strip 9 float 0 1 1.001", DOT),
        ("load_strip 10 float 0 1 1.001", DOT),
        ("pack_sites 6 double 0 1 1.000001", {**DOT, "ranks": 2}),
    ],
)
def test_each_kernel_of_a_solve_is_tried(spoil, fault, keys):
    spoil(fault)
    assert "gives wrong numbers" in refusal("eig", status=1, device="sim", **keys)
    assert list(files()) == ["chain.mtx"]


@pytest.mark.parametrize(
    "fault",
    [
        "charged_nep_warps 7 double 0 1 1.01",
        "add_up_entries 4 double 0 1 1.1",
        "shift_entries 0 double 1 2 1.1",
    ],
)
def test_the_kernels_of_predicted_charges_are_tried(spoil, fault):
    spoil(fault)
    keys = {
        "structure": {"shape": "fcc", "element": ["O", "H"], "cells": 1, "lattice_constant": 4},
        "potential": DATA / "nep" / "models" / "synthetic_charge1.txt",
    }
    assert "in a trial" in refusal("eval", status=1, device="sim", seed=1, **keys)


def result(path):
    if path.endswith(".xyz"):
        return Path(path).read_text()
    with h5py.File(path) as file:
        return file["eigenvalues" if path == "eig.h5" else "result"][:].tolist()


JOBS = [
    ("eval", PARTICLE, "gupta_forces 11 double 20 1 1.001", "eval.xyz"),
    ("relax", PARTICLE, FORCES, "relax.xyz"),
    ("md", {**RUN, "stages": [{"steps": 5}, {"steps": 5}]}, FORCES, "md.final.xyz"),
    ("md", {**RUN, "replicas": 2}, FORCES, "md.1.final.xyz"),
    ("eig", DOT, PRODUCT, "eig.h5"),
    ("kernel", {"name": "matmul", "size": 9, "seed": 1}, MATMUL, "kernel.h5"),
]


@pytest.mark.parametrize(("command", "keys", "fault", "output"), JOBS)
def test_auto_takes_the_cpu_and_a_named_device_touches_nothing(spoil, command, keys, fault, output):
    verlitz(command, device="cpu", **keys)
    expected, before = result(output), files()
    spoil(fault)
    refusal(command, status=1, device="sim", overwrite=True, **keys)
    assert files() == before
    run = verlitz(command, overwrite=True, **keys)
    assert run.stderr.count("takes the CPU, since the device sim 0 gives wrong numbers") == 1
    assert "device     cpu" in run.stdout and result(output) == expected


@pytest.mark.parametrize(("command", "keys", "fault", "output"), [JOBS[0], *JOBS[3:5]])
def test_one_wrong_rank_decides_for_all(spoil, command, keys, fault, output):
    def run(device):
        line = command_line(command, device=device, overwrite=True, **keys)
        both = ["mpirun", "-n", "1", *line, ":", "-n", "1", "env", f"VERLITZ_SIM_FAULT={fault}"]
        return subprocess.run([*both, *line], env=environment(2), capture_output=True, text=True)

    verlitz(command, device="cpu", ranks=2, **keys)
    expected, before = result(output), files()
    named = run("sim")
    assert named.returncode == 1 and named.stderr.count("gives wrong numbers") == 1
    assert files() == before
    auto = run("auto")
    assert auto.returncode == 0 and auto.stderr.count("takes the CPU") == 1
    assert result(output) == expected


@pytest.mark.skipif(SANITIZED, reason="Python lacks the sanitizer")
def test_the_library_takes_the_cpu(spoil):
    script = """
import numpy, os, pytest, verlitz, verlitz.ase
from ase.cluster import Icosahedron
def forces(device):
    return verlitz.ase.Verlitz(potential="gupta", device=device).get_forces(Icosahedron("Au", 2))
def levels(device):
    return verlitz.levels(numpy.diag(numpy.arange(40.0)), 2, device=device, seed=1).energies
for job, fault in [(forces, "scatter_pair_forces 9"), (levels, "sparse_product 5")]:
    os.environ["VERLITZ_SIM_FAULT"] = f"{fault} double 0 1 1.01"
    with pytest.raises(verlitz.Failure, match="gives wrong numbers"):
        job("sim")
    with pytest.warns(RuntimeWarning, match="takes the CPU"):
        assert (job("auto") == job("cpu")).all()
"""
    settings = {**environment(), "PYTHONPATH": str(PROGRAM.parent / "python")}
    subprocess.run([sys.executable, "-c", script], env=settings, check=True)


def pair(distance):
    Path("pair.xyz").write_text(f"2\n\nAu 1e5 0 0\nAu {1e5 + distance!r} 0 0\n")
    return "pair.xyz"


@pytest.mark.parametrize("precision", ["mixed", "double"])
def test_a_sound_device_passes_on_awkward_atoms(spoil, precision):
    lj = {"kind": "lj", "epsilon": 0.4, "sigma": 2.6, "cutoff": 4}
    on_the_cutoff = {**CRYSTAL, "lattice_constant": 4}
    for structure, potential in [
        (lambda: on_the_cutoff, lj),
        (lambda: pair(2.6 * 2 ** (1 / 6)), lj),
        (lambda: pair(0.6), lj),
        (lambda: pair(0.3), "gupta"),
        (lambda: pair(50), "gold"),
    ]:
        keys = {"structure": structure(), "potential": potential, "precision": precision}
        run = verlitz("eval", overwrite=True, **keys)
        assert "device     sim" in run.stdout and "CPU," not in run.stderr
