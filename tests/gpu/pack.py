"""Packs what a machine without HDF5 or MPI needs to check a device.

usage: pack.py BUILD_FOLDER

It leaves the folder verlitz-check there, and the same as verlitz-check.tar.xz.
"""

import importlib.util
import lzma
import re
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NAME = "verlitz-check"
LIBRARY = "libverlitz.so.0"
MOST_BYTES = 50_000_000

# The machine brings its own C library and CUDA toolkit.
THEIRS = re.compile(r"lib(c|m|mvec|dl|rt|util|pthread|resolv|cusparse|nvJitLink)\.so")
# Open MPI's parts for networks, batch systems and OpenSHMEM.
NEEDLESS = re.compile(
    r"ucx|ofi|psm|openib|btl_tcp|slurm|flux|netlink|_dbg_|spml|sshmem|scoll|atomic|memheap"
)
LOADED_LATER = [
    "libopenblas.so.0",
    "liblapacke.so.3",
    "libfftw3.so.3",
    "libfftw3f.so.3",
]  # by src/linalg
# Pure Python: pytest with what it imports, and ASE for the tests that also need NumPy.
MODULES = ["pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments", "ase"]
LITTER = shutil.ignore_patterns("__pycache__", "test", "gui")


def output_of(*words: str | Path) -> str:
    return subprocess.check_output(words, text=True)


def libraries_of(binaries: Iterable[Path]) -> dict[str, Path]:
    """All that they load at the start, by the name under which they ask for it."""
    found = re.findall(r"(\S+) => (/\S+)", output_of("ldd", *binaries))
    return {name: Path(path) for name, path in found}


def installed(program: str) -> Path:
    path = shutil.which(program)
    if not path:
        sys.exit(f"{program} is not installed")
    return Path(path).resolve()


def open_mpi_folder(kind: str) -> Path:
    return Path(output_of("ompi_info", "--parsable", "--path", kind).strip().split(":")[-1])


def copy_binaries(binaries: dict[str, Path], folder: Path, to_libraries: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, path in binaries.items():
        shutil.copy(path, folder / name)
        search = ["--set-rpath", f"$ORIGIN/{to_libraries}"]
        subprocess.run(["patchelf", *search, folder / name], check=True)


def wanted_components(folder: Path) -> dict[str, Path]:
    return {path.name: path for path in folder.glob("*.so") if not NEEDLESS.search(path.name)}


def pack_library(build: Path, folder: Path) -> None:
    """The library and its users lie around the program as in the build, where the tests look."""
    copy_binaries({LIBRARY: build / LIBRARY}, folder, "../lib")
    (folder / "libverlitz.so").symlink_to(LIBRARY)
    example = Path("tests/library/library_device")
    copy_binaries({example.name: build / example}, folder / example.parent, "../..")
    shutil.copytree(build / "python", folder / "python", ignore=LITTER)
    module = Path("src/bindings/verlitz.f90")
    (folder.parent / module.parent).mkdir(parents=True)
    shutil.copy(ROOT / module, folder.parent / module)


def pack_binaries(build: Path, top: Path) -> None:
    programs = {path.name: path for path in [build / "verlitz", *build.glob("tests/bench/time_*")]}
    programs["orterun"] = installed("orterun")
    components = wanted_components(open_mpi_folder("pkglibdir"))
    later = {
        name: Path(output_of("cc", f"-print-file-name={name}").strip()) for name in LOADED_LATER
    }
    libraries = later | libraries_of([*programs.values(), *components.values(), *later.values()])
    pmix = next(path for name, path in libraries.items() if name.startswith("libpmix"))
    pmix_components = wanted_components(pmix.resolve().parent / "pmix")
    own = {name: path for name, path in libraries.items() if not THEIRS.match(name)}
    copy_binaries(programs, top / "bin", "../lib")
    pack_library(build, top / "bin")
    copy_binaries(own, top / "lib", ".")
    copy_binaries(components, top / "lib" / "openmpi", "..")
    copy_binaries(pmix_components, top / "lib" / "pmix", "..")
    shutil.copytree(open_mpi_folder("pkgdatadir"), top / "share" / "openmpi")
    shutil.copy(ROOT / "tests" / "gpu" / "mpirun", top / "bin")


def pack_tests(top: Path) -> None:
    for name in ("tests", "inputs"):
        shutil.copytree(ROOT / name, top / name, ignore=LITTER)
    for name in ("pyproject.toml", "tests/gpu/check"):
        shutil.copy(ROOT / name, top)
    (top / "python").mkdir()
    for module in MODULES:
        found = importlib.util.find_spec(module)
        if not found or not found.origin:
            sys.exit(f"this Python lacks {module}")
        if found.submodule_search_locations:
            shutil.copytree(Path(found.origin).parent, top / "python" / module, ignore=LITTER)
        else:
            shutil.copy(found.origin, top / "python")


def main() -> None:
    build = Path(sys.argv[1])
    top, archive = build / NAME, build / f"{NAME}.tar.xz"
    shutil.rmtree(top, ignore_errors=True)
    pack_binaries(build, top)
    pack_tests(top)
    # The programs and the library hold the same kernels, which a long dictionary stores once.
    filters = [{"id": lzma.FILTER_LZMA2, "preset": 1, "dict_size": 1 << 27}]
    with (
        lzma.open(archive, "wb", filters=filters) as packed,
        tarfile.open(fileobj=packed, mode="w") as file,
    ):
        file.add(top, NAME)
    size = archive.stat().st_size
    print(f"{archive}: {size / 1e6:.1f} MB")
    if size >= MOST_BYTES:
        sys.exit(f"the limit is {MOST_BYTES / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
