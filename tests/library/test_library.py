"""The library from C and Fortran: the examples of inputs/library, and the programs of library/."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import ase.io
import numpy as np
import pytest
from harness import DATA, PROGRAM, ROOT, SANITIZED, choose_design, devices, environment, verlitz
from tight_binding import hamiltonian

BUILD = PROGRAM.parent
PROGRAMS = BUILD / "tests" / "library"
EXAMPLES = ROOT / "inputs" / "library"
BINDINGS = ROOT / "src" / "bindings"


def run(*words, ranks=1, **variables):
    launcher = ["mpirun", "-n", ranks] if ranks > 1 else []
    result = subprocess.run(
        list(map(str, [*launcher, *words])),
        env={**environment(ranks), **variables},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, f"{result.args}\n{result.stdout}\n{result.stderr}"
    return result


def numbers_in(result):
    assert result.stderr == ""
    return [float(word) for word in re.findall(r"(?<!\S)-?\d[\d.]*(?!\S)", result.stdout)]


@pytest.fixture(scope="module")
def fortran(tmp_path_factory):
    """Compiles a program strictly, with the traps that Fortran codes like to set."""
    if not shutil.which("gfortran"):
        pytest.skip("needs gfortran")
    folder = tmp_path_factory.mktemp("fortran")
    compiler = ["gfortran", "-std=f2018", "-Wall", "-Wextra", "-Werror", "-fcheck=bounds"]
    compiler += ["-ffpe-trap=invalid,zero,overflow", "-J", folder]
    run(*compiler, "-c", BINDINGS / "verlitz.f90", "-o", folder / "verlitz.o")
    linking = [folder / "verlitz.o", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lverlitz"]
    linking += ["-fsanitize=address,undefined"] * SANITIZED

    def compile_once(source):
        program = folder / source.stem
        if not program.exists():
            run(*compiler, source, *linking, "-o", program)
        return program

    return compile_once


def test_only_the_headers_names_are_exported():
    lines = run("nm", "-D", "--defined-only", BUILD / "libverlitz.so").stdout.splitlines()
    declared = re.findall(r"(verlitz_\w+)\((?!void \*user)", (BINDINGS / "verlitz.h").read_text())
    assert {line.split()[-1] for line in lines} == set(declared)


def test_the_forces_example_gives_what_the_commands_give():
    energy, *force, time, last_energy, _ = numbers_in(run(PROGRAMS / "library_forces"))
    assert os.listdir() == []
    keys = dict(structure=dict(shape="icosahedron", element="Au", shells=3), potential="gold")
    verlitz("eval", **keys)
    verlitz("md", **keys, ensemble="nvt", temperature=600, timestep=5, steps=200, seed=1)
    first, last = ase.io.read("eval.xyz"), ase.io.read("md.final.xyz")
    expected = [first.get_potential_energy(), *first.get_forces()[-1], last.get_potential_energy()]
    assert [energy, *force, last_energy] == pytest.approx(expected, abs=1e-8)
    assert time == 1000


def test_the_levels_example():
    found = numbers_in(run(PROGRAMS / "library_levels"))
    assert found[:4] == pytest.approx(-2 * np.cos(np.arange(1, 5) * np.pi / 201), abs=1e-9)
    verlitz("build", shape="dot", cells=2, donors="centre")
    matrix, valence = hamiltonian(ase.io.read("build.xyz"), False)
    assert found[4:] == pytest.approx(np.linalg.eigvalsh(matrix.toarray())[valence:][:4], abs=1e-7)


@pytest.mark.parametrize("device", devices())
def test_the_device_example(device):
    choose_design("kernel")
    assert numbers_in(run(PROGRAMS / "library_device", f"device={device}")) == [31, 302, 64, 605]


@pytest.mark.parametrize("device", ["cpu", *devices()])
def test_a_fortran_code_hands_over_its_forces(device, fortran):
    choose_design("eval")
    result = run(fortran(EXAMPLES / "argon.f90"), f"device={device}")
    assert f"{device}: potential" in result.stdout
    own, handed_over = np.reshape(numbers_in(result), (2, 2))
    assert own[1] > 0.5 and handed_over == pytest.approx(own, abs=1e-5)


def test_the_rest_of_the_fortran_module(fortran):
    result = run(fortran(ROOT / "tests" / "library" / "module.f90"))
    assert result.stdout + result.stderr == ""


def test_forces_on_the_callers_lists():
    models = [DATA / "nep/models/synthetic_nep3.txt", DATA / "equivariant/tiny_mace_zbl.vzm"]
    run(PROGRAMS / "library_pair_style", *models)


def test_a_split_communicator():
    result = run(PROGRAMS / "library_ranks", ranks=3)
    done = ["rank 0 of 1 is done", "rank 0 of 2 is done", "rank 1 of 2 is done"]
    assert sorted(result.stdout.splitlines()) == done
    for team in 1, 2:
        assert "frames     1\n" in verlitz("info", f"team{team}.h5md").stdout
    assert Path("team1.final.xyz").read_text() == Path("team2.final.xyz").read_text()


def test_the_callers_process_is_left_alone(monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    letters = "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(128))
    Path("ascii").write_text(f"<code_set_name> ASCII\nCHARMAP\n{letters}END CHARMAP\n")
    numeric = 'decimal_point ","\nthousands_sep ""\ngrouping -1'
    Path("source").write_text(f"LC_NUMERIC\n{numeric}\nEND LC_NUMERIC\n")
    # It fails for the other categories, but writes this one.
    subprocess.run(
        ["localedef", "-c", "-f", "./ascii", "-i", "./source", "./comma"], capture_output=True
    )
    result = run(PROGRAMS / "library_manners")
    lines = (result.stdout + result.stderr).splitlines()
    assert all(re.match(r"\[| 1 SKIPPED|$", line) for line in lines), "only cmocka may print"


@pytest.mark.skipif(not SANITIZED, reason="test_python.py runs by itself")
def test_python_under_the_sanitizers():
    names = "libasan.so", "libstdc++.so"  # the first intercepts the exceptions of the second
    preloaded = " ".join(run("gcc", f"-print-file-name={name}").stdout.strip() for name in names)
    tests = [sys.executable, "-m", "pytest", "-q", ROOT / "tests" / "library" / "test_python.py"]
    chosen = "not (example or mpi4py or dense_hamiltonian or nep_cpu)"
    result = run(*tests, "-k", chosen, LD_PRELOAD=preloaded, ASAN_OPTIONS="detect_leaks=0")
    assert " passed" in result.stdout


@pytest.mark.skipif(SANITIZED, reason="the sanitizer has its own allocator")
@pytest.mark.parametrize(("ranks", "every"), [(1, 71), (2, 47), (5, 199)])
def test_lack_of_memory_on_one_rank_fails_the_call_on_all_and_spoils_nothing(ranks, every):
    run(PROGRAMS / "library_memory", every, ranks=ranks)
