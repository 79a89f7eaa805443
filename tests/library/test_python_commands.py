"""verlitz.run(), which gives Python every command."""

import os
import re
import signal
import sys
import threading
import time
from pathlib import Path

import ase.io
import h5py
import numpy as np
import pytest
from ase.build import bulk
from ase.calculators.lj import LennardJones
from ase.constraints import FixAtoms, FixBondLength, FixCartesian
from harness import PROGRAM, SANITIZED, environment
from manual import blocks
from scipy.special import ndtr
from tight_binding import hamiltonian

if SANITIZED:
    pytest.skip("the commands have their own tests", allow_module_level=True)

sys.path.insert(0, str(PROGRAM.parent / "python"))

import verlitz  # noqa: E402

LJ = {"kind": "lj", "epsilon": 0.2, "sigma": 2.3, "cutoff": 5.0, "shift": True}
DOT = {"shape": "dot", "cells": 2, "donors": "centre"}


@pytest.fixture(autouse=True)
def crowded(monkeypatch):
    for name, value in environment(2).items():
        monkeypatch.setenv(name, value)


def argon():
    atoms = bulk("Ar", "fcc", a=3.7).repeat((2, 2, 3))
    atoms.rattle(0.05, seed=1)
    return atoms


def md(**keys):
    usual = dict(structure=argon(), potential=LJ, temperature=300, steps=20, device="cpu")
    return verlitz.run("md", **usual | keys)


def test_every_command_that_the_program_lists_is_reached():
    names = re.findall(r"^  (\w+)  ", verlitz.run("--help").text, re.M)
    assert len(names) >= 20
    for name in names:
        with pytest.raises(verlitz.BadInput, match="unknown key 'nonsense'|equired|missing"):
            verlitz.run(name, nonsense=1)


def test_frames_of_different_sizes_with_custom_data():
    frames = [argon(), argon()[:5]]
    for n, atoms in enumerate(frames):
        atoms.info["remark"] = f'a "b" = {n}'
        atoms.arrays["is_core"] = np.arange(len(atoms)) < 2
    ase.io.write("two frames.xyz", frames)
    found = verlitz.run(
        "eval", structure=Path("two frames.xyz"), potential=LJ, precision="double", device="cpu"
    )
    peer = LennardJones(epsilon=0.2, sigma=2.3, rc=5.0)
    assert found["energy"] == pytest.approx([peer.get_potential_energy(f) for f in frames])
    assert found["forces"] == pytest.approx(
        np.vstack([peer.get_forces(f) for f in frames]), abs=1e-5
    )
    assert found["atom_counts"].tolist() == [12, 5] and found["is_core"].sum() == 4
    assert found["Lattice"][1] == pytest.approx(frames[1].cell.array) and found["pbc"].all()
    assert found["remark"][1] == 'a "b" = 1' and found["species"][0] == "Ar"


def test_what_a_frame_lacks_does_not_shift_the_others():
    cluster, crystal = argon()[:5], argon()
    cluster.pbc, cluster.cell = False, None
    crystal.info["weight"], crystal.arrays["weight"] = 7, np.arange(12.0)
    ase.io.write("both.xyz", [cluster, crystal])
    found = verlitz.run("eval", structure="both.xyz", potential=LJ, device="cpu")
    expected = LennardJones(epsilon=0.2, sigma=2.3, rc=5.0).get_stress(crystal)
    assert np.isnan(found["stress"][0]).all()
    assert found["stress"][1].diagonal() == pytest.approx(expected[:3], abs=1e-5)
    np.testing.assert_equal(found["weight"], [np.nan] * 5 + list(range(12)))
    np.testing.assert_equal(found["frame/weight"], [np.nan, 7])


def test_odd_files_and_values():
    for name in "T=300.yaml", "-a.yaml":
        Path(name).write_text("shape: fcc\nelement: Cu\ncells: 1\noverwrite: true\n")
        assert verlitz.run("build", name)["atom_counts"] == [4]
    assert verlitz.run("export", argon())["atom_counts"] == [12]
    stages = [dict(steps=2, ensemble="nvt", temperature=range(100, 300, 100), pressure=None)]
    assert md(steps=None, temperature=None, stages=stages, thermo_every=1)["thermo/step"][-1] == 2
    with pytest.raises(verlitz.BadInput, match="line break"):
        md(output="a\nb")
    with pytest.raises(verlitz.BadInput, match="not {1}"):
        md(steps={1})


def test_a_run_file_on_two_ranks_and_its_analysis(capsys):
    Path("run.yaml").write_text("steps: 40\ntrajectory_every: 10\noutput: a b\nseed: 1\n")
    atoms = argon()
    atoms.constraints = [FixAtoms([0]), FixCartesian([1], (False, True, False))]
    keys = dict(structure=atoms, potential=LJ, temperature=np.float64(300), device="cpu")
    found = verlitz.run("md", "run.yaml", launch=["mpirun", "-n", "2"], echo=True, **keys)
    assert "2 ranks" in found.text and capsys.readouterr().out == found.text
    assert set(found.files) == {"a b.h5md", "a b.final.xyz"} and not list(Path().glob(".vz*"))
    moved = np.abs(found["pos"] - atoms.positions) > 1e-6
    assert moved[:3].tolist() == [[False] * 3, [True, False, True], [True] * 3]
    table = verlitz.run("analyze", "a b.h5md", kind="rdf")
    assert np.transpose(list(table.values())) == pytest.approx(np.loadtxt("analyze.txt"))
    assert verlitz.read("a b.h5md")["particles/trajectory/position/step"][-1] == 40


def test_atoms_bring_their_labels_and_no_constraint_is_dropped():
    atoms = argon()
    atoms.calc = LennardJones(epsilon=0.2, sigma=2.3, rc=5.0)
    energy = atoms.get_potential_energy()
    assert verlitz.run("export", input=atoms)["energy"] == [energy]
    atoms.rattle(0.01)
    assert "energy" not in verlitz.run("export", input=atoms, overwrite=True)
    atoms.set_constraint(FixBondLength(0, 1))
    with pytest.raises(verlitz.BadInput, match="FixBondLength"):
        md(structure=atoms)


def test_a_sweep_its_observables_and_the_density_of_states():
    fields = np.array([[0, 0, 0], [0, 0, 0.05]])
    keys = dict(structure=DOT, spin_orbit=False, device="cpu")
    sweep = verlitz.run("eig", **keys, levels=3, field=fields)
    verlitz.run("build", **DOT)
    matrix, valence = hamiltonian(ase.io.read("build.xyz"), False)
    expected = np.linalg.eigvalsh(matrix.toarray())
    assert sweep["eigenvalues"][0, :3] == pytest.approx(expected[valence:][:3], abs=1e-7)
    with h5py.File("eig.h5") as file:
        assert np.array_equal(sweep["hyperfine"], file["hyperfine"]) and len(file["hyperfine"]) == 2
    dos = verlitz.run("dos", **keys, energies=[-1, 1], samples=640, resolution=1)
    below = 2 * ndtr(dos["energy"][:, None] - expected).sum(axis=1) / 64
    assert dos["states"] == pytest.approx(below, abs=1e-4)


def test_replicas_are_told_apart():
    found = md(replicas={"temperature": [100, 900]}, temperature=None)
    with pytest.raises(KeyError, match="md.0.h5md, md.1.h5md"):
        found["thermo/temperature"]
    first = [found.files[f"md.{r}.h5md"]["thermo/temperature"][0] for r in (0, 1)]
    assert first == pytest.approx([100, 900])


def test_arrays_never_come_from_a_later_run(monkeypatch):
    first = md(temperature=100)
    monkeypatch.setattr(verlitz._arrays, "_SMALL", 0)
    large = md(temperature=200, overwrite=True)
    assert large["thermo/temperature"][0] == pytest.approx(200)
    md(temperature=300, overwrite=True)
    assert first["thermo/temperature"][0] == pytest.approx(100)
    with pytest.raises(verlitz.Failure, match="has been changed"):
        large.files["md.h5md"]["thermo/time"]


def test_a_table_with_commas():
    Path("a.csv").write_text("name,seconds\nfirst,1.5\nsecond,\n")
    table = verlitz.read("a.csv")
    assert table["name"].tolist() == ["first", "second"]
    assert table["seconds"] == pytest.approx([1.5, np.nan], nan_ok=True)


def test_errors_notes_and_stopping():
    with pytest.raises(verlitz.BadInput, match="did you mean 'steps'"):
        md(stesp=1)
    with pytest.raises(verlitz.Stopped, match="resume"), pytest.warns(match="walltime"):
        md(steps=10**9, walltime=0.05, seed=1)
    with pytest.raises(verlitz.BadInput, match="exists"):
        md()


def test_an_interrupt_lets_the_run_save_itself():
    def interrupt():
        deadline = time.monotonic() + 60
        while not Path("md.checkpoint.h5").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        md(steps=10**9)
    signal.signal(signal.SIGINT, previous)
    assert Path("md.checkpoint.previous.h5").exists()


def test_the_manuals_example():
    (example,) = [text for text in blocks("docs/library.md", "python") if "verlitz.run" in text]
    names = {}
    exec(example.replace("steps=10000", "steps=10"), names)
    assert names["sweep"]["eigenvalues"].shape[0] == 5
