"""Each way of installing, tried in a scratch folder. `./bootstrap install` runs this."""

import functools
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from harness import PROGRAM, ROOT, environment
from manual import commands

BUILD = PROGRAM.parent
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
# The two builds by pip leave out what takes longest, and the second finds the first's objects.
CHEAP = ["-Cbuild-dir=build-wheel", "-Ccmake.define.VZ_CUDA=OFF", "-Ccmake.define.VZ_AVX512=OFF"]
CHEAP += ["-Ccmake.define.CMAKE_C_COMPILER_LAUNCHER=ccache"]
WITH_HEADERS = ["folder", "debian"]
WAYS = [*WITH_HEADERS, "wheel", "git"]
AU55 = "{shape: icosahedron, element: Au, shells: 3}"
EXAMPLES = "$prefix/share/verlitz/inputs/library"
BUILDS = {
    "cmake": f"cmake -S {EXAMPLES} -B . -DCMAKE_PREFIX_PATH=$prefix && cmake --build .",
    "pkg-config": f"""export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
        flags="$(pkg-config --cflags --libs verlitz) -Wl,-rpath,$prefix/lib"
        cc {EXAMPLES}/forces.c -o forces $flags
        gfortran $(pkg-config --variable=fortran_module verlitz) {EXAMPLES}/argon.f90 \\
            -o argon $flags""",
}


def run(*words, **options):
    result = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert result.returncode == 0, f"{result.args}\n{result.stdout}\n{result.stderr}"
    return result.stdout


@functools.cache
def hiding():
    """Goes before a command, to put an empty folder over the checkout if the machine allows it."""
    cover = f'mount -t tmpfs none {shlex.quote(str(ROOT))} && exec "$@"'
    words = ["unshare", "--map-root-user", "--mount", "sh", "-c", cover, "sh"]
    return words if subprocess.run([*words, "true"]).returncode == 0 else []


def shell(prefix, script, **variables):
    """Runs lines as a user of the installation would."""
    variables |= {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "prefix": str(prefix)}
    inherited = {key: value for key, value in environment().items() if key != "VERLITZ"}
    return run(*hiding(), "bash", "-euc", script, env=inherited | variables)


def pip(scratch, *words):
    cache = {"TMPDIR": scratch, "CCACHE_BASEDIR": scratch, "CCACHE_NOHASHDIR": "1"}
    run(*PIP, *words, env={"CCACHE_DIR": scratch / "ccache", **os.environ, **cache})


def new_python(scratch, name, *packages):
    run(sys.executable, "-m", "venv", "--without-pip", scratch / name)
    pip(scratch, "--python", scratch / name, "install", "--no-compile", *packages)
    return scratch / name


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("installations")


@pytest.fixture(scope="module")
def repository(scratch):
    """The checkout as it stands, committed to a repository of its own."""
    folder = scratch / "repository"
    files = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(lambda name: (ROOT / name).is_file(), files.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "All"]):
        run("git", *words, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def folder(scratch):
    run("cmake", "--install", BUILD, "--prefix", scratch / "first")
    return (scratch / "first").rename(scratch / "moved")


@pytest.fixture(scope="module")
def package(scratch):
    run("cpack", "-B", scratch / "packages", cwd=BUILD)
    (path,) = scratch.glob("packages/verlitz_*.deb")
    return path


@pytest.fixture(scope="module")
def debian(scratch, package):
    run("dpkg-deb", "--extract", package, scratch / "root")
    return scratch / "root" / "usr"


@pytest.fixture(scope="module")
def wheel(scratch, repository):
    pip(scratch, "wheel", "--no-deps", "--wheel-dir", scratch, *CHEAP, repository)
    shutil.rmtree(repository / "build-wheel")
    return new_python(scratch, "wheel", *scratch.glob("verlitz-*.whl"))


@pytest.fixture(scope="module")
def git(scratch, repository):
    return new_python(scratch, "git", *CHEAP, f"git+{repository.as_uri()}")


@pytest.fixture(scope="module")
def extras(scratch):
    """A folder with ASE, SciPy and NumPy."""
    pip(scratch, "install", "--no-compile", "--target", scratch / "extras", "ase", "scipy")
    return scratch / "extras"


@pytest.fixture
def prefix(request, way):
    return request.getfixturevalue(way)


def loaded_later(prefix):
    """Runs what needs the libraries that are loaded on first use, and returns their paths."""
    tifffile.imwrite("stack.tif", np.zeros((8, 6, 6), np.uint8), photometric="minisblack")
    script = """verlitz eig 'structure={shape: dot, cells: 1}' device=cpu method=invert
        verlitz build shape=fcc element=Cu cells=2 output=copper
        verlitz analyze copper.xyz kind=structure-factor
        verlitz kernel name=wli input=stack.tif device=cpu"""
    shell(prefix, script, LD_DEBUG="files", LD_DEBUG_OUTPUT="loader")
    log = "".join(path.read_text() for path in Path().glob("loader.*"))
    return set(re.findall(r"file=(/\S+) \[0\];  dynamically loaded by verlitz", log))


@pytest.mark.parametrize("way", WAYS)
def test_the_readmes_main_job(prefix):
    script = "\n".join(commands("README.md")[:3]).replace("steps=100000", "steps=1000")
    assert "potential=gold" in script
    assert shell(prefix, "command -v verlitz") == f"{prefix}/bin/verlitz\n"
    shell(prefix, script)
    with h5py.File("melt.h5md") as file:
        assert file["thermo/potential_energy"][:] / 147 == pytest.approx(-2.75, abs=0.1)
    assert Path("melt.xyz").read_text().count("Au ") == 2 * 147


@pytest.mark.parametrize("way", WAYS)
def test_no_development_package_is_needed(prefix):
    paths = loaded_later(prefix)
    assert len(paths) == 5 and all(re.search(r"\.so\.\d+$|\d\.so$", path) for path in paths)


@pytest.mark.parametrize("way", WAYS)
def test_the_manual_examples_and_job_scripts_are_there(prefix):
    share = prefix / "share"
    assert (share / "verlitz/docs/usage.md").exists() and list(share.glob("man/man1/verlitz.1*"))
    assert list(share.glob("zsh/*/_verlitz"))
    assert os.access(share / "verlitz/jobscripts/submit", os.X_OK)
    script = """source $prefix/share/bash-completion/completions/verlitz.bash && complete -p verlitz
        source $prefix/share/verlitz/jobscripts/site.sh
        $VERLITZ md $prefix/share/verlitz/inputs/melt.yaml steps=10 output=here"""
    shell(prefix, script)
    assert Path("here.final.xyz").exists()


def numbers(start, printed):
    """Those on the line that has this start."""
    line = re.search(rf"^ *{start}(.*)", printed, re.MULTILINE)[1]
    return [float(word) for word in re.findall(r"-?\d+\.\d+", line)]


def energy_by(prefix, command):
    printed = shell(prefix, f"verlitz {command} structure='{AU55}' potential=gold output=au55")
    return numbers("au55.xyz.*energy", printed)[0]


@pytest.mark.parametrize("way", WAYS)
def test_the_python_package(prefix, way, extras):
    where = "-c 'import verlitz; print(verlitz.__file__)'"
    python, path = Path(sys.executable).resolve(), f"{prefix}/lib/python3/dist-packages:{extras}"
    if way not in WITH_HEADERS:
        python, path = prefix / "bin" / "python", str(extras)
        shell(prefix, f"{python} {where}")  # pip has brought all that this needs
    assert shell(prefix, f"{python} {where}", PYTHONPATH=path).startswith(str(prefix))
    command = "-c 'import verlitz; print(verlitz.run(\"info\").text)'"
    assert "simd" in shell(prefix, f"{python} {command}", PYTHONPATH=path)
    printed = shell(prefix, f"{python} {EXAMPLES}/gold.py", PYTHONPATH=path)
    relaxed = energy_by(prefix, "relax fmax=0.001")
    assert numbers("relaxed", printed) == pytest.approx([relaxed], abs=1e-3)
    assert numbers("chain", printed) == pytest.approx(-2 * np.cos(np.arange(1, 5) * np.pi / 201))


@pytest.mark.parametrize("tool", BUILDS)
@pytest.mark.parametrize("way", WITH_HEADERS)
def test_c_and_fortran_build_against_it(prefix, tool):
    shell(prefix, BUILDS[tool])
    energy = energy_by(prefix, "eval")
    assert numbers("energy", shell(prefix, "./forces")) == pytest.approx([energy], abs=1e-6)
    printed = shell(prefix, "./argon device=cpu")
    assert numbers("cpu", printed) == pytest.approx(numbers("own loop", printed), abs=1e-4)


def test_the_package_depends_on_all_that_it_loads(package, debian):
    depends = re.findall(r"(?:^|, )([^ ,\n]+)", run("dpkg-deb", "--field", package, "Depends"))
    assert "openmpi-bin" in depends and not [name for name in depends if name.endswith("-dev")]
    for path in loaded_later(debian):
        owner = run("dpkg-query", "--search", Path(path).resolve()).split(":")[0]
        assert owner in depends or owner.rsplit("-", 1)[0] in depends  # OpenBLAS has variants
    run("apt-get", "install", "--simulate", "--no-install-recommends", package)


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_all_have_one_version(prefix, package):
    version = run(PROGRAM, "--version").split()[1]
    assert list(prefix.glob(f"lib/*/site-packages/verlitz-{version}.dist-info"))
    assert run("dpkg-deb", "--field", package, "Version").strip() == version
