"""Fuzzes every parser for a fixed number of runs. The input of a fault stays beside the program.

usage: ./bootstrap fuzz [--seed N] [--times FACTOR] [TARGET...]
"""

import argparse
import contextlib
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fuzz import seeds

RUNS = 20_000
FEWER_RUNS = {
    "h5md": 2000,
    "checkpoint": 1000,
    "cif": 10_000,
    "csr": 3000,
    "run_file": 10_000,
    "arguments": 10_000,
}
LIMITS = ["-max_len=4096", "-timeout=10", "-malloc_limit_mb=100", "-reload=0"]


def fuzz(program: Path, target: str, inputs: list[bytes], seed: int, times: float) -> bool:
    corpus = Path(target, "corpus")
    corpus.mkdir(parents=True)
    for number, content in enumerate(inputs):
        (corpus / str(number)).write_bytes(content)
    runs = int(times * FEWER_RUNS.get(target, RUNS))
    keys = [f"-seed={seed}", f"-runs={runs}", f"-artifact_prefix={program}-{target}-"]
    result = subprocess.run(
        [program, *LIMITS, *keys, corpus.name],
        cwd=target,
        env={**os.environ, "VERLITZ_FUZZ_TARGET": target, "ASAN_OPTIONS": "quarantine_size_mb=16"},
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
    )
    if result.returncode == 0:
        edges = re.findall(r"cov: (\d+)", result.stderr)
        print(f"{target:14}{runs:9} runs, {edges[0]:>4} to {edges[-1]:>4} edges", flush=True)
    else:
        report = [line for line in result.stderr.splitlines() if not re.match(r"#\d|INFO|\t", line)]
        print(f"{target} FAILED", *report, sep="\n", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("program", type=lambda name: Path(name).resolve())
    parser.add_argument("targets", nargs="*")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--times", type=float, default=1)
    given = parser.parse_intermixed_args()
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm") as folder,
        contextlib.chdir(folder),
        ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool,
    ):
        inputs = seeds.make()
        jobs = [
            pool.submit(fuzz, given.program, target, inputs[target], given.seed, given.times)
            for target in given.targets or inputs
        ]
        return int(not all([job.result() for job in jobs]))


if __name__ == "__main__":
    sys.exit(main())
