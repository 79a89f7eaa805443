"""Runs the C tests of potentials on several ranks. On one rank CTest runs them itself."""

import subprocess

import pytest
from harness import PROGRAM, environment


@pytest.mark.parametrize("name", ["test_conformance", "test_host", "test_mesh"])
def test_on_three_ranks(name):
    program = PROGRAM.parent / "tests" / name
    if not program.exists():
        pytest.skip("needs the build's C tests")
    command = ["mpirun", "-n", "3", str(program)]
    env = environment(3) | {"MALLOC_PERTURB_": "165"}  # fresh memory holds no lucky zeros
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
