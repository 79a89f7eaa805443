"""Stages, groups and replicas."""

import re
from pathlib import Path

import ase.io
import h5py
import numpy as np
import pytest
from ase.cluster import Icosahedron
from harness import ROOT, SANITIZED, devices, refusal, verlitz
from reference import RandomNep
from results import everything, frames, thermo

PARTICLE = {"shape": "icosahedron", "element": "Au", "shells": 3}
ALLOY = {"shape": "fcc", "element": ["Au", "Cu"], "cells": [1, 2, 2], "lattice_constant": 4}
SHORT = {"kind": "gupta", "cutoff": 4.5}
HALVES = {"low": {"z": [-99, 3]}, "high": {"z": [-99, 3], "invert": True}}
STUDY = [
    {"relax": {"fmax": 1e9}},
    {"ensemble": "npt", "barostat": "flexible", "pressure_time": 60, "steps": 7},
    {"barostat": "axes", "strain_rate": [0, -1e-3, 0], "temperature": [300, 600], "steps": 6},
    {"ensemble": "nvt", "strain_rate": 0, "conductivity": "hnemd", "steps": 6},
    {
        "conductivity": "green-kubo",
        "ensemble": "nve",
        "velocity": {"low": [1e-3, 0, 0]},
        "steps": 7,
    },
    {"thermostats": {"low": [100, 200]}, "move": {"high": [0, 1e-3, 0]}, "steps": 6},
]
STUDY_KEYS = dict(
    structure=ALLOY,
    groups=HALVES,
    stages=STUDY,
    temperature=300,
    coupling_time=20,
    correlation_time=4,
    sample_every=2,
    driving_force=[0.01, 0, 0.01],
    heat_current=True,
    trajectory_stress=True,
    thermo_every=4,
    trajectory_every=8,
)

on_devices = pytest.mark.parametrize("device", devices())
anywhere = pytest.mark.parametrize("device", ["cpu", *devices()])


def md(output="run", **keys):
    return verlitz("md", output=output, **{"potential": SHORT, "seed": 3, "device": "cpu", **keys})


def with_tables(output):
    tables = sorted(Path().glob(f"{output}.conductivity*"))
    return everything(output), [table.read_bytes() for table in tables]


def traffic(result):
    counts = re.search(r"(\d+) launches, (\d+) bytes to the devices and (\d+) from", result.stdout)
    return np.array(counts.groups(), int)


@anywhere
def test_a_study_has_the_same_bits_on_any_ranks_and_resumed_in_any_stage(device):
    keys = dict(STUDY_KEYS, potential=RandomNep(("Au", "Cu")).write("model.txt"), device=device)
    md("whole", **keys)
    assert len(with_tables("whole")[1]) == 2
    for steps, changes in [
        (3, {}),
        (7, dict(skin=0)),
        (10, {}),
        (17, dict(ranks=3, skin=0.05)),
        (24, dict(threads=2)),
        (29, {}),
    ]:
        md(steps=steps, resume=True, **keys, **changes)
    md(resume=True, **keys)
    assert with_tables("run") == with_tables("whole")


@on_devices
def test_a_study_on_a_device_follows_that_on_the_cpu(device):
    keys = dict(STUDY_KEYS, potential="gupta", precision="double", skin=0.2)
    md("cpu", **keys)
    md(device=device, **keys)
    for name in ("position", "velocity", "atom_stress", "box/edges"):
        assert frames(name) == pytest.approx(frames(name, "cpu"), abs=1e-6)
    for name, column in thermo("cpu").items():
        assert thermo()[name] == pytest.approx(column, abs=1e-5), name


def test_stages_share_a_clock_and_keep_their_keys_and_a_ramps_end():
    stages = [
        {"relax": {"fmax": 1e-3}},
        {"ensemble": "nvt", "temperature": [100, 500], "steps": 1000},
        {"timestep": 2, "steps": 1000},
        {"ensemble": "nve", "thermo_every": 50, "steps": 200},
        {"relax": True},
    ]
    md(
        structure=PARTICLE,
        stages=stages,
        timestep=4,
        coupling_time=20,
        thermo_every=10,
        trajectory_forces=True,
    )
    rows = thermo()
    assert list(rows["step"]) == [*range(0, 2001, 10), *range(2050, 2201, 50)]
    assert rows["time"][-1] == 4000 + 2 * 1200
    assert np.abs(frames("forces")[0]).max() < 1e-3
    assert rows["temperature"][0] == pytest.approx(100)
    assert rows["temperature"][rows["stage"] == 2].mean() == pytest.approx(300, rel=0.05)
    assert rows["temperature"][rows["stage"] == 3].mean() == pytest.approx(500, rel=0.05)
    assert np.ptp(rows["conserved_energy"]) < 0.02
    final = ase.io.read("run.final.xyz")
    assert final.get_potential_energy() < rows["potential_energy"][-1] - 1


def test_two_like_stages_are_one_run_and_more_may_be_added():
    keys = dict(structure=PARTICLE, ensemble="langevin", temperature=400, timestep=5, resume=True)
    md("plain", steps=60, **keys)
    md(stages=[{"steps": 25}], **keys)
    md(stages=[{"steps": 25}, {"steps": 15}], **keys)
    md(stages=[{"steps": 25}, {"steps": 15}], steps=60, **keys)
    assert everything("run")["final"] == everything("plain")["final"]
    message = refusal(
        "md", potential=SHORT, output="run", stages=[{"steps": 20}, {"steps": 40}], **keys
    )
    assert "stage 2's first step=25, not" in message


def test_groups_are_chosen_and_observed():
    atoms = Icosahedron("Au", 3)
    atoms.symbols[::4] = "Ag"
    atoms.rattle(0.03, seed=1)
    atoms.arrays["kind"] = np.column_stack([np.zeros(55, int), np.arange(55) % 3])
    ase.io.write("in.xyz", atoms)
    x, number = atoms.positions, np.arange(55)
    groups = {
        "silver": ({"element": "Ag"}, atoms.symbols == "Ag"),
        "cap": ({"element": ["Au"], "z": [1, 99]}, (atoms.symbols == "Au") & (x[:, 2] >= 1)),
        "shell": (
            {"centre": [0, 0, 0], "radius": 4, "invert": True},
            np.linalg.norm(x, axis=1) > 4,
        ),
        "listed": ({"atoms": "[0-4,9]"}, (number <= 4) | (number == 9)),
        "third": ({"column": "kind", "component": 1, "value": 2}, number % 3 == 2),
    }
    chosen = {name: keys for name, (keys, _) in groups.items()}
    md(
        structure="in.xyz",
        potential="gupta",
        groups=chosen,
        steps=0,
        temperature=300,
        trajectory_forces=True,
        ranks=2,
    )
    rows, masses = thermo(), atoms.get_masses()
    kinetic = 0.5 * masses * (frames("velocity")[0] ** 2).sum(axis=1) * 103.6426965e-6
    with h5py.File("run.h5md") as file:
        bits = file["parameters/groups"][:]
    for bit, (name, (_, inside)) in enumerate(groups.items()):
        assert list(bits >> bit & 1) == list(inside), name
        temperature = 2 * kinetic[inside].mean() / (3 * 8.617333262e-5)
        assert rows[f"{name}.temperature"] == pytest.approx(temperature)
        assert rows[f"{name}.force_y"] == pytest.approx(frames("forces")[0, inside, 1].sum())
        centre = np.average(x[inside, 2], weights=masses[inside])
        assert rows[f"{name}.centre_z"] == pytest.approx(centre, abs=1e-6)


def test_groups_are_fixed_dragged_thrown_and_released():
    groups = {"foot": {"z": [-99, -3]}, "head": {"z": [3, 99]}}
    stages = [
        {"relax": True},
        {"fixed": "foot", "move": {"head": [0, 0, 2e-4]}, "steps": 1000},
        {"fixed": [], "move": {}, "velocity": {"foot": [0.01, 0, 0]}, "steps": 100},
    ]
    md(
        structure=PARTICLE,
        groups=groups,
        stages=stages,
        timestep=4,
        temperature=50,
        thermo_every=50,
        trajectory_every=100,
    )
    x, rows = frames("position"), thermo()
    with h5py.File("run.h5md") as file:
        foot, head = (file["parameters/groups"][:] == bit for bit in (1, 2))
    assert (x[10, foot] == x[0, foot]).all()
    assert x[10, head] == pytest.approx(x[0, head] + (0, 0, 0.8))
    assert np.ptp(rows["potential_energy"][:21]) > 0.5
    assert np.ptp(rows["conserved_energy"]) < 0.05
    before, after = frames("velocity")[10:].mean(axis=1)
    assert after - before == pytest.approx([10 * foot.mean(), 0, 0], abs=1e-6)


@pytest.mark.parametrize("ensemble", ["nve", "nvt"])
def test_groups_are_thermostatted_apart(ensemble):
    rod = {"shape": "fcc", "element": "Au", "cells": [2, 2, 6]}
    groups = {"hot": {"z": [-1, 5]}, "cold": {"z": [12, 17]}}
    md(
        structure=rod,
        groups=groups,
        thermostats={"hot": 600, "cold": 200},
        ensemble=ensemble,
        temperature=400,
        coupling_time=25,
        timestep=5,
        steps=3000,
        thermo_every=10,
    )
    rows = thermo()
    assert rows["hot.temperature"][50:].mean() == pytest.approx(600, rel=0.05)
    assert rows["cold.temperature"][50:].mean() == pytest.approx(200, rel=0.06)
    assert rows["hot.heat"][-1] > 1 and rows["cold.heat"][-1] < -1
    assert np.ptp(rows["conserved_energy"]) < 0.15
    if ensemble == "nve":
        energy = rows["potential_energy"] + rows["kinetic_energy"]
        assert energy - rows["hot.heat"] - rows["cold.heat"] == pytest.approx(
            rows["conserved_energy"]
        )


@pytest.mark.parametrize(
    ("device", "ranks"), [("cpu", 2), ("cpu", 4), *((name, 1) for name in devices())]
)
def test_each_replica_has_the_bits_it_would_have_alone(device, ranks):
    keys = dict(STUDY_KEYS, device=device, skin=0.3)
    keys["potential"] = {"kind": "lj", "epsilon": 0.2, "sigma": 2.5, "cutoff": 4.5}
    lists = {"temperature": [300, 2000, 50], "pressure": [0, 30, -1]}
    md(replicas=lists, ranks=ranks, steps=10, **keys)
    md(replicas=lists, resume=True, **keys)
    for r in range(3):
        md(f"alone{r}", **keys | {name: values[r] for name, values in lists.items()}, seed=3 + r)
        assert with_tables(f"run.{r}") == with_tables(f"alone{r}")


@on_devices
def test_replicas_share_their_launches(device):
    keys = dict(
        structure={**PARTICLE, "shells": 2},
        device=device,
        ensemble="nvt",
        temperature=100,
        overwrite=True,
    )
    more = [
        traffic(md(replicas=n, steps=30, **keys)) - traffic(md(replicas=n, steps=10, **keys))
        for n in (1, 6)
    ]
    assert more[1][0] == more[0][0]


@on_devices
def test_a_steady_step_of_a_study_copies_only_scalars(device):
    keys = dict(
        structure={"shape": "fcc", "element": "Au", "cells": [2, 2, 8]},
        groups=HALVES,
        ensemble="npt",
        temperature=50,
        heat_current=True,
        conductivity="hnemd",
        driving_force=[0, 0, 1e-3],
        correlation_time=5,
        thermo_every=10,
        trajectory_every=0,
        device=device,
        overwrite=True,
    )
    _, written, read = (traffic(md(steps=20, **keys)) - traffic(md(steps=10, **keys))) / 10
    assert written < 100 and read < 300  # the positions are 3072 bytes


@anywhere
def test_a_replica_that_blows_up_spares_the_others(device):
    keys = dict(
        structure={"shape": "fcc", "element": "Au", "cells": [1, 1, 2]},
        potential=SHORT,
        ensemble="nvt",
        timestep=8,
        steps=40,
        seed=1,
        device=device,
    )
    message = refusal(
        "md", replicas={"temperature": [300, 1e7, 300]}, output="run", status=1, **keys
    )
    assert "replica 1: " in message and "blew up" in message
    verlitz("md", temperature=300, output="alone", **keys | {"seed": 3})
    assert everything("run.2") == everything("alone")


def test_a_failed_replica_does_not_hide_that_others_were_stopped():
    keys = dict(structure={"shape": "fcc", "element": "Au", "cells": 1}, timestep=8, steps=10**9)
    result = md(replicas={"temperature": [1e7, 300]}, ranks=2, walltime="2s", status=75, **keys)
    assert "note: replica 0: " in result.stderr and "replica 1: stopped" in result.stderr


def test_a_thermostat_for_a_group_of_all_atoms_counts_as_the_plain_one():
    keys = dict(groups={"all": {}}, thermostats={"all": 150}, ensemble="nvt", temperature=150)
    assert "159 degrees of freedom" in md(structure=PARTICLE, steps=0, **keys).stdout
    assert thermo()["all.temperature"] == pytest.approx(150)


def test_a_stage_ends_at_its_exact_strain_and_base_returns_to_the_outer_value():
    stages = [
        {"steps": 11, "fixed": []},
        {"steps": 13, "strain_rate": [0, 0, 1e-4], "fixed": "base"},
    ]
    md(
        structure=ALLOY | {"element": "Au"},
        stages=stages,
        fixed=[0],
        temperature=300,
        trajectory_every=24,
    )
    first, last = frames("box/edges")
    assert last[2, 2] / first[2, 2] == pytest.approx(1.0013, abs=1e-12)
    assert not frames("velocity")[-1, 0].any()


def test_a_silent_stage_adds_no_frame_when_the_next_relaxation_is_resumed():
    silent = {"steps": 4, "thermo_every": 0, "trajectory_every": 0}
    stages = [silent, {"relax": True}, {"steps": 4, "thermo_every": 2, "trajectory_every": 2}]
    keys = dict(structure=PARTICLE, stages=stages, temperature=300, resume=True)
    md("whole", **keys)
    md(steps=4, **keys)
    md(walltime="1e-9s", status=75, **keys)
    md(**keys)
    assert everything("run") == everything("whole")


def test_stopped_replicas_keep_their_drawn_seeds():
    keys = dict(
        structure=PARTICLE,
        potential=SHORT,
        temperature=300,
        steps=20,
        replicas=3,
        output="run",
        resume=True,
        device="cpu",
    )
    verlitz("md", **keys)
    verlitz("md", walltime="1e-9s", status=75, **keys | dict(overwrite=True, resume=False))
    assert not Path("run.1.h5md").exists()
    seeds = re.findall(r"^ +\d +(\d+) +20 ", verlitz("md", **keys).stdout, re.M)
    assert list(np.diff(np.array(seeds, int))) == [1, 1]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (dict(stages=[{"steps": 1}, {"temperature": 9}]), "stage 2: the key 'steps' is missing"),
        (dict(stages=[{"steps": 1, "ensembel": "nvt"}]), "did you mean 'ensemble'"),
        (dict(stages=[{"steps": 1, "potential": "gupta"}]), "a stage cannot change it"),
        (
            dict(stages=[{"steps": 1}, {"steps": 1, "ensemble": "npt"}]),
            "stage 2: ensemble=npt needs a periodic",
        ),
        (dict(stages=[{"relax": True}]), "no stage has steps"),
        (dict(stages=5), "expected a list"),
        (dict(groups={"a": {"element": "Cu"}}), "a: the group has no atoms"),
        (dict(groups={"a": {"column": "tag", "value": 1}}), "has no numeric column"),
        (dict(groups={"a/b": {}}), "a group's name"),
        (dict(fixed="floor"), "nor one of the 'groups'"),
        (
            dict(groups={"a": {}, "b": {}}, thermostats={"a": 1, "b": 2}),
            "atom 0 is in both 'a' and 'b'",
        ),
        (dict(groups={"a": {}}, move={"a": 1}), "expected a vector"),
        (dict(replicas={"timestep": [1, 2]}), "replicas may differ in"),
        (dict(replicas={"seed": [1, 2], "temperature": [1]}), "a value for each replica"),
        (dict(replicas={"temperature": [1, -2]}, ranks=2), "replica 1: temperature"),
        (dict(coupling_time=50), "coupling_time: needs a thermostat"),
        (dict(ensemble="nvt", barostat="axes"), "barostat: needs ensemble=npt"),
        (dict(correlation_time=50), "correlation_time: needs a 'conductivity'"),
        (dict(driving_force=[0, 0, 0.1]), "driving_force: needs conductivity=hnemd"),
        (dict(heat_current=True, thermo_every=0), "heat_current: needs rows"),
        (
            dict(stages=[{"steps": 1}, {"relax": True, "temperature": 9}]),
            "temperature: needs a stage with steps",
        ),
        (
            dict(stages=[{"steps": 1, "temperature": 9}], replicas={"temperature": [1, 2]}),
            "the replicas would not differ",
        ),
        (dict(conductivity="hnemd"), "needs a 'correlation_time'"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(keys, cause):
    assert cause in refusal(
        "md", structure=PARTICLE, potential="gupta", temperature=300, steps=1, **keys
    )
    assert not list(Path().iterdir())


@pytest.mark.skipif(SANITIZED, reason="slow, and reaches no further code")
@pytest.mark.parametrize("name", ["melt_and_freeze", "coalesce", "nanowire", "expansion", "argon"])
def test_the_examples_start(name):
    verlitz("md", ROOT / "inputs" / f"{name}.yaml", steps=20, device="cpu")
    assert Path("md.final.xyz").exists()
