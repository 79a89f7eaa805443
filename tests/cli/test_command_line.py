"""Keys, run files, messages, and models that must be refused."""

import os
import pty
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import DATA, ROOT, command_line, environment, refusal, verlitz

MODEL = DATA / "nep" / "models" / "synthetic_sparse.txt"
AU13 = {"shape": "icosahedron", "element": "Au", "shells": 2}
MD = dict(structure=AU13, potential="gupta", steps=10)


def test_a_run_file_is_overridden_and_its_paths_start_from_its_folder():
    Path("study").mkdir()
    Path("study/model.txt").write_text(MODEL.read_text())
    Path("study/run.yaml").write_bytes(
        b"\xef\xbb\xbfstructure:\r\n  shape: fcc\r\n  element: Au # gold\r\n  cells: 1\r\n"
        b"potential: model.txt\r\nsteps: 1e3\r\noutput: result\r\n"
    )
    printed = verlitz("md", "steps=20", "study/run.yaml", "structure.cells=[1,2,3]").stdout
    assert "24 atoms" in printed and "steps 0 to 20" in printed
    assert all(word in printed for word in ("atom-steps/s", "ns/day", "imbalance"))
    assert Path("study/result.final.xyz").exists()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"temprature": 300}, "did you mean 'temperature'"),
        ({"structure.shels": 3}, "did you mean 'shells'"),
        ({"steps": "many"}, "steps: expected a whole number"),
        ({"timestep": -1}, "timestep: must be positive"),
        ({"timestep": "2fs"}, "timestep: expected a number in fs"),
        ({"ensemble": "muvt"}, "nve|nvt|langevin"),
        ({"ensemble": "nvt"}, "needs a 'temperature'"),
        ({"temperature": [1, 2]}, "needs a thermostat"),
        ({"temperature": "[1,2"}, "not valid YAML"),
        ({"walltime": "soon"}, "duration"),
        ({"fixed": 13}, "no atom 13"),
        ({"device": "xrt"}, "xrt"),
        ({"potential": "missing.txt"}, "missing.txt: No such file"),
        ({"potential": {"kind": "mie", "depth": 1}}, "'mie'"),
        ({"structure.element": "Fe"}, "atom 0 is Fe, an element that gupta lacks"),
        ({"output": "nowhere/run"}, "cannot write nowhere/run"),
    ],
)
def test_bad_keys(change, cause):
    assert cause in refusal("md", **MD | change)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("steps: 1\nstep: 2\n", "run.yaml:2: unknown key 'step'"),
        ("steps: 1\nsteps: 2\n", "run.yaml:2: the key 'steps' is given twice"),
        ("a: 1\n\tb: 2\n", "run.yaml:2: not valid YAML"),
        ("steps=1\n", "not a run file"),
        ("a: " + "[" * 100_000, "nesting"),
    ],
    ids=range(5),
)
def test_bad_run_files(text, cause):
    Path("run.yaml").write_text(text)
    assert cause in refusal("md", "run.yaml", ranks=2)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        *[
            ("nep4", kind, kind)
            for kind in (
                "nep",
                "nep_zbl",
                "nep_ilp",
                "nep4_zbl_dipole",
                "nep5_polarizability",
                "nep4_temperature",
                "nep4_charge3",
                "nep4_vdw",
            )
        ],
        ("ANN 4 0", "ANN 4 8", "two hidden layers"),
        ("cutoff 5 5 60 60", "cutoff 5 5 60 60 2.5 2 0.6", "seven-number"),
        ("l_max 6", "l_max 9", "model.txt:5: l_max"),
        ("ANN 4 0\n", "ANN 4 0\n0.5\n", "too long"),
        ("ANN 4 0", "ANN 5 0", "truncated"),
        ("ANN 4 0\n", "ANN 4 0\nnan\n", "model.txt:7"),
    ],
)
def test_bad_models(old, new, cause):
    Path("model.txt").write_text(MODEL.read_text().replace(old, new))
    assert cause in refusal("eval", structure=AU13, potential="model.txt")


def test_a_seven_number_cutoff_line_of_zero_factors_is_an_ordinary_model():
    Path("model.txt").write_text(
        MODEL.read_text().replace("60 60", "60 60 0 0 0").replace("\n", " \r\n")
    )
    verlitz("eval", structure=AU13, potential="model.txt", output="a", seed=1)
    verlitz("eval", structure=AU13, potential=MODEL, output="b", seed=1)
    assert Path("a.xyz").read_text() == Path("b.xyz").read_text()
    assert "NEP4" in verlitz("info", "model.txt").stdout


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("3\n\nAu 0 0 0\nAu 3 0 0\nAu 3 0 0\n", "atoms 1 and 2 (counting from 0) coincide"),
        ('2\nLattice="9 9 9"\nAu 0 0 0\nAu 9 0 0\n', "atoms 0 and 1 (counting from 0) coincide"),
        ('1\nLattice="0.1 0.1 0.1"\nAu 0 0 0\n', "in Å?"),
    ],
)
def test_impossible_structures(text, cause, ranks):
    Path("in.xyz").write_text(text)
    assert cause in refusal("md", **MD | {"structure": "in.xyz"}, ranks=ranks)


def test_an_output_is_kept_unless_overwritten():
    Path("a #1.xyz").write_text("precious")
    assert "overwrite=true" in refusal("build", **AU13, output="a #1")
    assert Path("a #1.xyz").read_text() == "precious"
    verlitz("build", **AU13, output="a #1.xyz", overwrite=True)
    assert "Au13" in verlitz("info", "a #1.xyz").stdout


def test_an_output_folder_gets_the_default_name():
    Path("results").mkdir()
    verlitz("build", **AU13, output="results/")
    assert Path("results/build.xyz").exists()


def test_a_terminal_gets_a_progress_bar():
    reader, terminal = pty.openpty()
    line = command_line("md", **MD | {"steps": 10**9}, walltime="60s")
    with subprocess.Popen(line, env=environment(), stderr=terminal) as job:
        shown = os.read(reader, 4096).decode(errors="ignore")
        job.terminate()
    assert "░" in shown


def test_bootstrap_names_the_packages_that_it_may_not_install():
    Path("bin").mkdir()
    for tool in ("bash", "dirname"):
        Path("bin", tool).symlink_to(shutil.which(tool))
    result = subprocess.run(
        [ROOT / "bootstrap", "demo"],
        env={"PATH": Path("bin").resolve()},
        capture_output=True,
        text=True,
    )
    assert result.returncode != 0 and "libhdf5-openmpi-dev" in result.stderr.splitlines()[-1]


def test_help_and_the_reference_page_are_current():
    assert "did you mean 'eval'" in refusal("evl")
    assert "timestep=number (fs)" in verlitz("md", "--help").stdout
    assert verlitz("--reference").stdout == (ROOT / "docs" / "reference.md").read_text()


def test_the_demo_input_runs():
    verlitz("md", ROOT / "inputs" / "melt.yaml", steps=100, output="melt")
    assert "Au147" in verlitz("info", "melt.final.xyz").stdout


def test_only_a_likely_key_is_suggested():
    message = refusal("build", shape="fcc", element="Cu", colour=2)
    assert "unknown key 'colour'; the keys here are shape," in message and "mean" not in message
    for typed, meant in {"temp": "temperature", "nsteps": "steps", "Timestep": "timestep"}.items():
        assert f"did you mean '{meant}'" in refusal("md", **{typed: 1})
    assert "mean" not in refusal("convert")


def test_an_ending_gives_its_format_or_a_refusal():
    verlitz("build", shape="fcc", element="Cu", cells=2, output="cu.extxyz")
    forces = {"structure": "cu.extxyz", "potential": "gupta"}
    for command, keys, output in [
        ("build", {"input": "cu.extxyz"}, "POSCAR"),
        ("export", {"input": "cu.extxyz"}, "out.pdb"),
        ("export", {"input": "cu.extxyz", "format": "mtx"}, "out.xyz"),
        ("export", {"input": "cu.extxyz"}, "out.png"),
        ("eig", {"structure": "cu.extxyz"}, "out.csv"),
        ("kernel", {"name": "haar"}, "out.npy"),
        ("eval", forces, "out.xyz.gz"),
        ("relax", forces, "out.CIF"),
        ("md", forces | {"steps": 1}, "out.dcd"),
        ("plot", {"input": "cu.extxyz"}, "out.png"),
        ("analyze", {"input": "cu.extxyz", "kind": "rdf"}, "out.csv"),
    ]:
        assert f"'{output}' asks for the format" in refusal(command, output=output, **keys)
    for output in ("out.data.xyz", "cu_0.5"):
        verlitz("export", "cu.extxyz", output=output)
    assert {path.name for path in Path().iterdir()} == {"cu.extxyz", "out.data.xyz", "cu_0.5.xyz"}


def test_a_binary_file_is_called_so():
    for content in (b"\x93NUMPY\x01\x00", b"\x89PNG\r\n\x1a\n\x00\x00"):
        Path("file").write_bytes(content)
        assert "binary" in refusal("info", "file")


def test_a_key_for_reading_is_used_or_refused():
    verlitz("build", shape="fcc", element="Cu", cells=2)
    assert "does not apply" in refusal("export", "build.xyz", lammps_units="real")
    assert "only one of" in refusal("export", "build.xyz", frame=0, every=2)
    assert "does not list" in refusal("export", "build.xyz", elements=["Au"])
    assert "applies to a structure" in refusal("info", "gold", frame=1)
