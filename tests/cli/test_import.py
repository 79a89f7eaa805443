"""GPUMD's inputs become run files whose runs do what GPUMD's manual says of them."""

import random
import re
import shlex
import subprocess
from pathlib import Path

import ase.io
import h5py
import numpy as np
import pytest
import yaml
from ase import build
from ase.calculators.lj import LennardJones
from charge_models import DipoleNep, PolarizabilityNep
from harness import command_line, refusal, verlitz

EDGE = 5.3
ARGON = "0.0103 3.4 7\n"
START = "potential lj.txt\n"


@pytest.fixture(autouse=True)
def model():
    """Argon whose first grouping method has four layers along z, and whose second has all atoms."""
    atoms = build.bulk("Ar", a=EDGE, cubic=True) * (2, 2, 4)
    layers = (atoms.positions[:, 2] / EDGE + 0.01).astype(int)
    atoms.new_array("group", np.column_stack([layers, 0 * layers]))
    atoms.write("model.xyz")
    Path("lj.txt").write_text("lj 2 Ar Kr\n" + 4 * ARGON)
    return atoms


def translated(script, name="run.in"):
    Path(name).write_text(script)
    verlitz("import", name, overwrite=True)
    return yaml.safe_load(Path("import.yaml").read_text())


def run(script, name="run.in", **keys):
    """Runs the command that the first comment names."""
    translated(script, name)
    first = Path("import.yaml").read_text().splitlines()[0].split()
    assert first[:2] == ["#", "verlitz"]
    return verlitz(*first[2:], overwrite=True, threads=1, **keys)


def thermo(name):
    with h5py.File("md.h5md") as file:
        return file["thermo"][name][:]


def test_a_keyword_lasts_one_run_and_the_time_step_all(model):
    run(f"""{START}velocity 40 seed 7
        time_step 2
        ensemble nvt_ber 20 20 100
        fix 0
        move 2 0 0.001 0
        dump_thermo 10
        dump_exyz 20 1 1
        run 20
        ensemble nve
        dump_position 20
        run 20""")
    with h5py.File("md.h5md") as file:
        frames = file["particles/trajectory/position/value"][:]
        assert "forces" in file["particles/trajectory"]
    assert list(thermo("time")) == [0, 20, 40]
    assert thermo("temperature")[0] == pytest.approx(40)
    layer, moves = model.arrays["group"][:, 0], np.diff(frames, axis=0)
    assert not moves[0][layer == 0].any() and moves[1][layer == 0].all()
    assert moves[0][layer == 2] == pytest.approx(np.tile([0, 0.04, 0], (16, 1)))
    assert moves[1][layer == 2][:, 0].all()


def test_coupling_constants_count_steps():
    script = "time_step 0.5\nensemble npt_mttk temp 30 50 x 1 1 z 2 2 tperiod 80\nrun 9"
    stage = translated(START + script)["stages"][-1]
    assert (stage["coupling_time"], stage["pressure_time"]) == (40, 500)
    assert (stage["temperature"], stage["pressure"][::2]) == ([30, 50], [1, 2])
    assert (stage["thermostat"], stage["pressure_axes"]) == ("nose-hoover", "xz")


@pytest.mark.parametrize("column, kept", [("vel", True), ("velo", False)])
def test_only_the_column_vel_overrides_velocity(model, column, kept):
    velocities = np.random.default_rng(0).normal(0, 0.001, (64, 3))
    model.new_array(column, velocities - velocities.mean(axis=0))
    model.write("model.xyz")
    run(START + "velocity 5\nensemble nve\ndump_thermo 1\nrun 1")
    own = 39.948 * 103.6427 * (model.arrays[column] ** 2).sum() / (189 * 8.617333e-5)
    assert thermo("temperature")[0] == pytest.approx(own if kept else 5, rel=1e-3)


def test_deform_adds_a_length_in_each_step():
    barostat = "ensemble npt_scr 20 20 100 0 0 0 3000 2 2 100\n"
    run(f"""replicate 1 1 2\n{START}time_step 4
        {barostat}deform 0.01 0 0 1\nfix 1\nrun 40
        {barostat}deform 0 0 -0.005 0 0 1\nrun 20
        ensemble nve\nrun 10""")
    atoms = ase.io.read("md.final.xyz")
    assert len(atoms) == 128 and atoms.cell[2, 2] == pytest.approx(8 * EDGE + 0.4 - 0.1)
    assert atoms.cell[0, 0] == 2 * EDGE != atoms.cell[1, 1]


def test_a_time_step_of_zero_gives_the_forces(model):
    model.rattle(0.1)
    model.write("model.xyz")
    run(START + "time_step 0\nensemble nve\ndump_force 1\nrun 1")
    model.calc = LennardJones(epsilon=0.0103, sigma=3.4, rc=7)
    assert ase.io.read("eval.xyz").get_forces() == pytest.approx(model.get_forces(), abs=1e-5)


def test_a_minimisation_ends_at_its_step_limit(model):
    model.rattle(0.1)
    model.write("model.xyz")
    output = run(START + "minimize sd -1 5\nensemble nve\nrun 1").stdout
    assert "not yet relaxed after 5 evaluations" in output


@pytest.mark.parametrize(
    "script, result, held",
    [
        ("fix 1\nminimize sd 1e-3 9\nensemble nve\nrun 0", "md.final.xyz", [1]),
        ("fix 1\nminimize fire 1e-3 9\nensemble nve\nrun 0", "md.final.xyz", []),
        ("fix 1\nminimize sd 1e-3 9", "relax.xyz", [1]),
        ("ensemble nve\nfix 0\nmove 2 0 0 1e-6\nrun 1\nminimize sd 1e-3 9", "md.final.xyz", []),
    ],
)
def test_a_minimisation_holds_only_what_gpumd_holds(model, script, result, held):
    model.rattle(0.1)
    model.write("model.xyz")
    run(START + script)
    moves = abs(ase.io.read(result).positions - model.positions)
    assert [g for g in range(4) if moves[model.arrays["group"][:, 0] == g].max() < 1e-3] == held


def test_no_temperature_is_made_up_after_a_minimisation(model):
    model.new_array("vel", np.zeros((64, 3)))
    model.write("model.xyz")
    Path("run.in").write_text(START + "ensemble nve\nrun 1\nminimize sd 1 9\nrun 1")
    assert "run.in:4: minimize: it stops the atoms" in refusal("import", "run.in")


def test_only_jk_gives_a_current_its_convective_part():
    lines = ["compute_hac 1 5 1", "compute 0 1 1 jp jk", "compute 0 1 1 jp", "compute_hac 1 5 1"]
    keys = translated(START + "".join(f"ensemble nve\n{line}\nrun 9\n" for line in lines))
    assert [stage["convection"] for stage in keys["stages"][1:]] == [False, True, False, False]


@pytest.mark.parametrize("line, terms", [("4", [222]), ("4 0", []), ("4 0 1", [1111])])
def test_terms_that_l_max_leaves_out_have_their_defaults(line, terms):
    assert translated(f"type 1 Ar\nl_max {line}", "nep.in")["many_body"] == terms


@pytest.mark.parametrize(
    "line, krypton",
    [
        ("sgc 1 300 50 50 2 Ar 0 Kr -0.1", 1),  # the lower potential wins
        ("sgc 1 300 50 50 2 Ar 0 Kr 0.1", 0),
        ("vcsgc 1 300 50 50 2 Ar 0 Kr 1 100", 0.25),  # the least of c² + c + (1 − c)²
    ],
)
def test_monte_carlo_has_the_signs_of_gpumd(line, krypton):
    run(f"{START}velocity 50 seed 1\nensemble nvt_bdp 50 50 100\nmc {line}\nrun 4")
    assert (ase.io.read("md.final.xyz").numbers == 36).mean() == pytest.approx(krypton, abs=0.05)


def test_a_sheet_has_the_volume_of_its_box(model):
    model.pbc[0] = False
    model.cell[0, 0] = 17
    model.write("model.xyz")
    keys = translated(START + "time_step 2\nensemble nve\ncompute_hac 5 100 1\nrun 9")
    assert keys["thickness"] == 17 and keys["stages"][-1]["correlation_time"] == 1000


def test_the_analyses_that_the_notes_name_run():
    computes = "compute_dos 2 8 40\ncompute_sdc 1 8\ncompute_msd 4 8\ncompute_rdf 5 20 10"
    run(f"{START}velocity 9\nensemble nvt_lan 30 30 9\nrun 7\nensemble nve\n{computes}\nrun 80")
    commands = re.findall(r"# verlitz (analyze .*)", Path("import.yaml").read_text())
    assert len(commands) == 4 and all("stage=3" in command for command in commands)
    for command in commands:
        verlitz(*shlex.split(command), overwrite=True)


@pytest.mark.parametrize(
    "script, result",
    [
        ("replicate 2 2 2\ncompute_phonon 0.01", "phonons.h5"),
        (
            "minimize fire 1e-5 99 1\ncompute_elastic 0.01\ncompute_cohesive 0.98 1.03 6",
            "elastic.h5",
        ),
        (
            "minimize fire 1e-5 99 1\nensemble nve\ntime_step 0\ndump_xyz 1 a.xyz\nrun 1",
            "relax.xyz",
        ),
        ("ensemble pimd 2 20 20 100\nrun 2\nensemble trpmd 2\nrun 2", "md.h5md"),
    ],
)
def test_other_commands(script, result):
    build.bulk("Ar", a=EDGE).write("model.xyz")
    run(START + script)
    assert Path(result).exists()


ENSEMBLES = [
    "nve",
    "nvt_ber 20 20 1e9",
    "nvt_nhc 20 20 100",
    "nvt_lan 20 30 100",
    "npt_ber 20 20 1e9 0.1 2 1000",
    "npt_scr 20 20 100 0 0.1 0 2 2 3000 1000",
    "npt_scr 20 20 100 0 0 0 0 0 0 2 2 2 2 2 2 1000",
    "nph_mttk aniso 0 0",
    "heat_lan 20 100 5 1 3",
]
EXTRAS = [
    "fix 0",
    "move 2 0 0 1e-4",
    "add_force 0 1 0 0 1e-3\nadd_force 0 3 0 0 -1e-3",
    "add_efield 1 0 0 0 0.01",
    "deform 1e-4 1 0 0",
    "time_step 2 0.1",
    "time_step 1",
    "velocity 10",
    "minimize fire 1e-2 3 1",
    "mc sgc 2 2 20 20 2 Ar 0 Kr 1 group 0 2",
    "compute 0 2 2 temperature jp",
    "compute_hac 2 5 1",
    "compute_hnemd 10 0 0 1e-3",
    "compute_shc 2 100 2 100 40",
    "compute_viscosity 1 5",
    "dump_xyz 2 a.xyz velocity virial",
    "dump_restart 100",
]


@pytest.mark.parametrize("seed", range(12))
def test_a_script_is_refused_by_line_or_runs_with_every_line(model, seed):
    """A line that is refused is left out, until the script translates."""
    model.symbols[::2] = "Kr"
    model.set_initial_charges([0.1, -0.1] * 32)
    model.write("model.xyz")
    draw, lines = random.Random(seed), [START.strip()]
    for _ in range(3):
        extras = "\n".join(draw.sample(EXTRAS, 3)).split("\n")
        lines += [f"ensemble {draw.choice(ENSEMBLES)}", *extras, "run 4"]
    while True:
        Path("run.in").write_text("\n".join(lines))
        result = subprocess.run(command_line("import", "run.in"), capture_output=True, text=True)
        if result.returncode == 0:
            break
        found = re.search(r"run\.in:(\d+): ", result.stderr)
        assert result.returncode == 2 and found, result.stderr
        place = int(found[1]) - 1
        place -= lines[place] == "run 4"  # its lines do not go together
        if lines[place].startswith("ensemble"):
            assert lines[place] != "ensemble nve", result.stderr
            lines[place] = "ensemble nve"
        else:
            del lines[place]
    text = Path("import.yaml").read_text()
    assert all(f"# line {n}: {line}" in text for n, line in enumerate(lines, 1))
    verlitz("md", "import.yaml", threads=1)


@pytest.mark.parametrize(
    "script, message",
    [
        ("ensemble nve\ndump_termo 1\nrun 1", "run.in:3: unknown keyword 'dump_termo'"),
        ("ensemble nve\nrun 1\ndftd3 pbe 12 6", "run.in:4: dftd3: cannot be translated"),
        ("ensemble msst x 15\nrun 1", "run.in:2: ensemble: 'msst' cannot be translated"),
        ("ensemble npt_mttk temp 9 9 iso 0 1\nrun 1", "run.in:2: ensemble: the pressure cannot"),
        ("ensemble nvt_nhc 300 100\nrun 1", "run.in:2: ensemble: a coupling constant is missing"),
        ("ensemble nve\nfix 4\nrun 1", "run.in:3: fix: model.xyz has no atoms in group 4"),
        ("ensemble nve\nfix 2 0\nrun 1", "run.in:3: fix: model.xyz has no grouping method 2"),
        ("ensemble nve\ndump_thermo 1 2\nrun 1", "run.in:3: dump_thermo: cannot translate the"),
        (
            "ensemble nve\nadd_efield 0 1 0 0 1\nrun 1",
            "run.in:3: add_efield: the field acts on all",
        ),
        (
            "ensemble nve\nrun 1\ncompute_elastic 0.01",
            "run.in:4: compute_elastic: a run file holds",
        ),
        ("potential lj.txt\nensemble nve\nrun 1", "run.in:2: potential: a second one needs"),
        ("time_step 1 0.1\nensemble nph_mttk iso 0 0\nrun 1", "run.in:4: md would refuse this run"),
        ("ensemble nve\ndeform 1e-4 1 0 0\nrun 1", "run.in:3: deform: GPUMD ignores it"),
        ("run 1", "run.in:2: run: no 'ensemble'"),
    ],
)
def test_refusals_name_the_line(script, message):
    Path("run.in").write_text(START + script)
    assert message in refusal("import", "run.in")
    assert not Path("import.yaml").exists()


def test_text_stays_text_and_paths_follow_the_output():
    name = "a:{b},'c\"*.txt"
    Path("jobs").mkdir()
    Path("out").mkdir()
    Path("jobs", name).write_text("tersoff_1989 1 C\n")
    comment = "# 热浴 \u2028seed: 1 \x85steps: 2 \x1b".encode() + b"\xff: x"
    script = b"potential %s %s\r\nensemble nve\r\nrun 3" % (name.encode(), comment)
    Path("jobs/run.in").write_bytes(script)
    notes = verlitz("import", "jobs/run.in", output="out/run", ranks=2).stderr
    assert "jobs/model.xyz, which is missing" in notes
    text = Path("out/run.yaml").read_text()
    keys = yaml.safe_load(text)
    assert set(keys) == {"structure", "potential", "trajectory_velocities", "stages"}
    assert keys["potential"] == f"../jobs/{name}" and "热浴" in text


@pytest.mark.parametrize(
    "key, kind", [("dipole", DipoleNep), ("polarizability", PolarizabilityNep)]
)
def test_a_field_lasts_one_run_and_a_second_model_is_recorded(key, kind):
    pair = ase.Atoms("OH", [[0, 0, 0], [2, 1, 1]], cell=[20] * 3, pbc=True)
    pair.arrays |= {"group": np.zeros(2, int), "charge": np.array([-1.0, 1.0])}
    pair.write("model.xyz")
    Path("lj.txt").write_text("lj 2 O H\n" + 4 * "1e-12 0.1 1\n")
    kind().write("tensor.txt")
    lines = ["potential tensor.txt", "velocity 1e-9", "time_step 0.5", "ensemble nve"]
    lines += ["add_efield 0 0 0 0 0.2", f"dump_{key} 4", "run 4", "ensemble nve", "run 4"]
    run(START + "\n".join(lines))
    with h5py.File("md.h5md") as file:
        work = (0.2 * 2) ** 2 / 2 * (1 / pair.get_masses()).sum() / 103.6427
        assert file["thermo/field_work"][-1] == pytest.approx(work, rel=1e-3)
        assert file[f"thermo/{key}_{'x' if key == 'dipole' else 'xx'}"][0] != 0


@pytest.mark.parametrize(
    "line, key, value",
    [
        ("model_type 1", "target", "dipole"),
        ("mode 2", "target", "polarizability"),
        ("charge_mode 2", "charge_mode", 2),
    ],
)
def test_nep_in_chooses_the_kind_of_model(line, key, value):
    assert translated(f"type 1 Ar\n{line}", "nep.in")[key] == value


def test_nep_in_fits_a_model_of_its_shape():
    frames = [build.bulk("Ar", a=EDGE, cubic=True) for _ in range(6)]
    for seed, frame in enumerate(frames):
        frame.rattle(0.2, seed=seed)
        frame.calc = LennardJones(epsilon=0.0103, sigma=3.4, rc=7)
        frame.get_forces()
    ase.io.write("train.xyz", frames)
    shape = ["cutoff 5 4", "n_max 3 2", "basis_size 5 4", "l_max 3 2 0"]
    script = "\n".join(["type 1 Ar", *shape, "neuron 7", "lambda_f 2", "generation 9"])
    assert translated(script, "nep.in")["virial_weight"] == 0.05
    run(script, "nep.in", steps=2)
    header = Path("train.model").read_text()[:300]
    assert all(line in header for line in ["nep4 1 Ar", *shape, "ANN 7"])
    Path("train.model").rename("nep.txt")
    run(script + "\nprediction 1", "nep.in")
    assert len(ase.io.read("eval.xyz", ":")) == 6
    Path("nep.in").write_text(script + "\nforce_delta 1")
    assert "nep.in:9: force_delta: " in refusal("import", "nep.in", overwrite=True)
