"""Runs PyPI's LAMMPS with the plugin, both as `./bootstrap lammps` leaves them."""

import subprocess
from pathlib import Path

from harness import PROGRAM, environment

PLUGIN = PROGRAM.parent / "verlitzplugin.so"
PREFIX = PROGRAM.parent / "lammps"


def run(script: str, ranks: int = 1, fails: bool = False) -> str:
    """Returns what LAMMPS printed."""
    Path("in.lammps").write_text(f"plugin load {PLUGIN}\n{script}")
    (program,) = PREFIX.glob("lib/python3*/site-packages/lammps/lmp")
    launcher = [PREFIX / "bin" / "mpiexec", "-n", ranks] if ranks > 1 else []
    result = subprocess.run(
        list(map(str, [*launcher, program, "-in", "in.lammps", "-log", "none", "-nonbuf"])),
        env=environment(ranks) | {"LD_LIBRARY_PATH": str(PREFIX / "lib")},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    assert (result.returncode != 0) == fails, result.stdout[-3000:]
    return result.stdout
