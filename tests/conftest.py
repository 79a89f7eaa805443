import collections
import zlib

import pytest
from harness import SANITIZED

# These files compare numbers over many cases that take the same paths through the code.
REPETITIVE = {
    "test_beads",
    "test_classical_md",
    "test_conformance",
    "test_dos",
    "test_eig_dots",
    "test_eig_invert",
    "test_eig_matrices",
    "test_eig_restart",
    "test_eig_starts",
    "test_eig_strained",
    "test_eig_sweeps",
    "test_equivariant",
    "test_forces",
    "test_nep_cases",
    "test_neural_gpu",
    "test_three_body",
}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pytest_collection_modifyitems(config, items):
    """The sanitizers are slow, so they run a third of the cases of each test in those files, but
    at least two, and every refusal. `--all-cases` runs them all."""
    if not SANITIZED or config.getoption("--all-cases"):
        return
    cases = collections.defaultdict(list)
    for item in items:
        if item.path.stem in REPETITIVE and "refusal" not in item.function.__code__.co_names:
            cases[item.function].append(item)
    dropped = set()
    for group in cases.values():
        group.sort(key=lambda item: zlib.crc32(item.name.encode()))
        dropped.update(group[max(2, len(group) // 3) :])
    config.hook.pytest_deselected(items=list(dropped))
    items[:] = [item for item in items if item not in dropped]


def pytest_addoption(parser):
    parser.addoption("--all-cases", action="store_true", help="also under the sanitizers")
