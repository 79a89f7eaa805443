"""The Python package, from the build folder."""

import copy
import gc
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ase.io
import h5py
import numpy as np
import pytest
import scipy.sparse
import strained
from ase import Atoms, units
from ase.build import bulk
from ase.calculators.calculator import PropertyNotImplementedError
from ase.calculators.fd import calculate_numerical_stress
from ase.calculators.lj import LennardJones
from ase.cluster import Icosahedron
from ase.constraints import FixAtoms, FixBondLength
from ase.filters import FrechetCellFilter
from ase.md.verlet import VelocityVerlet
from ase.optimize import LBFGS
from charge_models import ChargedNep
from classical_models import IONS, SmoothEam, alloy, direct_coulomb_energies, lj_energies, salt
from harness import (
    CROWDED,
    DATA,
    PROGRAM,
    ROOT,
    SANITIZED,
    SHARED,
    choose_design,
    devices,
    environment,
)
from random_nequix import RandomNequix
from reference import RandomNep
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from tight_binding import hamiltonian

if SANITIZED and "LD_PRELOAD" not in os.environ:
    pytest.skip("test_library.py runs this file with the sanitizer loaded", allow_module_level=True)

PACKAGE = str(PROGRAM.parent / "python")
sys.path.insert(0, PACKAGE)
os.environ.update(CROWDED)

import verlitz  # noqa: E402
from verlitz.ase import Verlitz, dot_levels  # noqa: E402

CASES = {path.stem: path for top in (SHARED, DATA) for path in sorted(top.glob("nep/cases/*.xyz"))}
LJ = {"kind": "lj", "epsilon": 0.2, "sigma": 2.3, "cutoff": 5.0, "shift": True}


@pytest.fixture(autouse=True)
def release_the_card():
    """An FPGA takes another design only once all its sessions have closed."""
    yield
    if {"xrt", "xdma"} & set(devices()):
        gc.collect()


def particle(**keys):
    atoms = Icosahedron("Au", 3)
    atoms.rattle(0.05, seed=1)
    atoms.calc = Verlitz("gold", **keys)
    return atoms


def python(script, ranks=1):
    launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
    variables = {**environment(ranks=2), "PYTHONPATH": PACKAGE}  # Python itself leaks
    command = [*launcher, sys.executable, ROOT / script]
    result = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_list_is_the_sum_of_its_terms(monkeypatch):
    atoms, table = alloy(["Cu"], 3.6), Path(SmoothEam().write("table", 501))
    terms = [table, "gupta", LJ, {"file": table}, {"kind": "eam", "files": [table]}]
    parts, whole = sum(Verlitz(term).get_forces(atoms) for term in terms), Verlitz(terms)
    monkeypatch.chdir("..")  # a copy loads the files again
    assert copy.deepcopy(whole).get_forces(atoms) == pytest.approx(parts, abs=1e-8)


def test_the_calculator_gives_predicted_charges():
    model = ChargedNep(1)
    water = Atoms("OHH", [[0, 0, 0], [1, 0.1, 0], [-0.3, 0.9, 0.2]])
    water.calc = Verlitz(model.write("model.txt"), device="cpu")
    assert water.get_charges() == pytest.approx(model.charges(water), abs=1e-8)
    born = water.calc.get_born_effective_charges(water)
    assert born == pytest.approx(model.born_charges(water), abs=1e-5)
    with pytest.raises(PropertyNotImplementedError):
        particle().get_charges()


@pytest.mark.parametrize("name", CASES)
def test_nep_against_nep_cpu(name):
    atoms = ase.io.read(CASES[name])
    expected = atoms.calc.results
    model = CASES[name].parent.parent / "models" / atoms.info["model"]
    atoms.calc = Verlitz(potential=model, precision="double")
    assert atoms.get_potential_energy() == pytest.approx(expected["energy"], abs=1e-9 * len(atoms))
    assert atoms.get_potential_energy(force_consistent=True) == atoms.get_potential_energy()
    assert abs(atoms.get_forces() - expected["forces"]).max() < 1e-8
    assert abs(atoms.get_potential_energies() - expected["energies"]).max() < 1e-8
    if atoms.pbc.any():
        virial = -atoms.get_stress(voigt=False) * atoms.get_volume()
        assert abs(virial - np.reshape(atoms.info["virial"], (3, 3))).max() < 1e-7 * len(atoms)


def changes(atoms, random):
    """Changes the atoms in every way that a caller might, and yields after each."""

    def strain(size):
        shear = np.eye(3) + random.normal(0, size, (3, 3))
        atoms.set_cell(atoms.cell @ shear, scale_atoms=True)

    for pbc in True, [True, False, True], [False, True, False], False:
        atoms.pbc = pbc
        yield
        for _ in range(3):
            atoms.positions += random.normal(0, 0.04, atoms.positions.shape) + [0.3, -0.2, 0.1]
            atoms.wrap()
            yield
            strain(0.01)
            yield
        atoms.cell[0] *= 1.02  # without the atoms
        yield
        atoms.cell[1] += atoms.cell[0] * atoms.pbc[0]  # the same lattice
        yield
        atoms.positions[3] += 40 * atoms.cell[2] * atoms.pbc[2]
        yield
        atoms.numbers[random.integers(len(atoms))] = 28
        yield
        del atoms[0]
        yield
    atoms.positions[:] = atoms.positions[::-1]
    yield


@pytest.mark.parametrize("precision", ["mixed", "double"])
@pytest.mark.parametrize("device", ["cpu", *devices()])
def test_any_change_between_calls_against_ases_lennard_jones(device, precision):
    choose_design("eval", precision)
    atoms = alloy(["Cu"], 3.7)
    atoms.calc = Verlitz(LJ, device=device, precision=precision)
    atoms.calc.set(skin=0.8)  # a second session opens before the first closes
    assert atoms.calc.device == device
    peer = LennardJones(epsilon=0.2, sigma=2.3, rc=5.0)
    for _ in changes(atoms, np.random.default_rng(1)):
        limit = 1e-8 if precision == "double" else 2e-4 + 2e-5 * abs(peer.get_forces(atoms)).max()
        for name in ["energy", "forces", "energies", *["stress"] * any(atoms.pbc)]:
            error = atoms.calc.get_property(name, atoms) - peer.get_property(name, atoms)
            assert np.abs(error).max() < limit, name


@pytest.mark.parametrize("kind", ["nep", "eam"])
def test_kept_lists_give_what_fresh_ones_give(kind):
    model = (RandomNep if kind == "nep" else SmoothEam)(("Cu", "Ni"))
    model.write("model.txt")
    atoms = alloy(["Cu", "Ni"], 3.7)
    atoms.calc = Verlitz("model.txt", device="cpu")
    for _ in changes(atoms, np.random.default_rng(2)):
        assert abs(atoms.get_forces() - copy.copy(atoms.calc).get_forces(atoms)).max() == 0
        fresh = Verlitz("model.txt", device="cpu", skin=0)
        assert abs(atoms.get_forces() - fresh.get_forces(atoms)).max() < 1e-5
    assert abs(atoms.get_potential_energies() - model.energies(atoms)).max() < 1e-4


def test_stress_is_the_slope_of_the_energy_and_relaxes_a_cell():
    atoms = bulk("Au", a=4.3)
    atoms.set_cell(atoms.cell @ [[1, 0.03, 0], [0, 0.98, 0.01], [0.02, 0, 1]], scale_atoms=True)
    atoms.calc = Verlitz("gold")
    assert atoms.get_stress() == pytest.approx(calculate_numerical_stress(atoms), abs=1e-7)
    LBFGS(FrechetCellFilter(atoms), logfile=None, trajectory="relax.traj").run(1e-5)
    assert np.ptp(atoms.cell.lengths()) < 1e-3 and atoms.cell.angles() == pytest.approx(60, abs=0.1)
    assert ase.io.read("relax.traj").get_potential_energy() == atoms.get_potential_energy()


@pytest.mark.parametrize("name", ["gold", "gupta", "model.txt", LJ], ids=str)
def test_the_default_bears_second_differences_of_the_energy(name):
    SmoothEam(("Cu", "Ni")).write("model.txt")
    crystal = bulk("Au", a=4.1) if name in ("gold", "gupta") else bulk("Cu", a=3.6)
    calculator, step = Verlitz(name), 1e-4
    strained = [crystal.copy() for _ in range(3)]
    for atoms, strain in zip(strained, (-step, 0, step), strict=True):
        atoms.set_cell(crystal.cell @ np.diag([1 + strain, 1, 1]), scale_atoms=True)
    low, middle, high = map(calculator.get_potential_energy, strained)
    slopes = [calculator.get_stress(atoms)[0] * crystal.get_volume() for atoms in strained]
    by_stress = (slopes[2] - slopes[0]) / (2 * step)  # the volume grows as the length does
    assert (low - 2 * middle + high) / step**2 == pytest.approx(by_stress, rel=1e-3)


@pytest.mark.skipif(not (SHARED / "nep/models/unep1.txt").exists(), reason="needs UNEP-v1")
def test_coppers_elastic_constants_from_energies():
    crystal, step = bulk("Cu", a=3.62634), 1e-3
    calculator = Verlitz(SHARED / "nep/models/unep1.txt")

    def stiffness(strain):
        def energy(size):
            atoms = crystal.copy()
            atoms.set_cell(crystal.cell @ (np.eye(3) + size * np.array(strain)), scale_atoms=True)
            return calculator.get_potential_energy(atoms)

        curvature = (energy(step) - 2 * energy(0) + energy(-step)) / step**2
        return curvature / crystal.get_volume() / units.GPa

    c11 = stiffness(np.diag([1, 0, 0]))
    c12 = stiffness(np.diag([1, 1, 0])) / 2 - c11
    c44 = stiffness([[0, 0.5, 0], [0.5, 0, 0], [0, 0, 0]])
    assert [c11, c12, c44] == pytest.approx([175.4, 128.3, 78.8], abs=0.2)


def test_md_is_mixed_unless_a_precision_is_given():
    def end(calculator, **keys):
        atoms = bulk("Au", cubic=True).repeat(2)
        return calculator.md(atoms, temperature=300, steps=5, seed=1, **keys)["potential_energy"]

    mixed, double = (end(Verlitz("gupta", precision=name)) for name in ("mixed", "double"))
    assert end(Verlitz("gupta")) == mixed != double == end(Verlitz("gupta"), precision="double")


def test_keys_that_need_an_output_are_not_dropped_in_silence():
    atoms = particle()
    with pytest.warns(RuntimeWarning, match="'trajectory_every' has no effect"):
        atoms.calc.md(atoms, temperature=300, steps=1, trajectory_every=1)


def test_charges_are_the_initial_ones():
    atoms = salt(False)
    atoms.calc = Verlitz(IONS | {"coulomb": "direct"}, precision="double")
    for _ in range(2):
        expected = lj_energies(atoms, lambda a, b: (0.01, 3.0, 6.0)) + direct_coulomb_energies(
            atoms
        )
        assert atoms.get_potential_energies() == pytest.approx(expected, abs=1e-8)
        atoms.set_initial_charges(atoms.get_initial_charges() / 2)


def test_it_behaves_as_a_calculator():
    atoms = particle()
    calculator = atoms.calc
    assert calculator.calculation_required(atoms, ["energy"])
    forces = atoms.get_forces()
    assert not calculator.calculation_required(atoms, ["energy", "forces"])
    assert calculator.atoms == atoms and np.array_equal(calculator.get_forces(), forces)
    atoms.get_forces()[:] = 0
    ase.io.write("out.xyz", atoms)
    assert ase.io.read("out.xyz").get_forces() == pytest.approx(forces, abs=1e-7)
    with pytest.raises(PropertyNotImplementedError, match="periodic cell"):
        atoms.get_stress()
    atoms.positions[0] += 0.01
    assert calculator.check_state(atoms) == ["positions"]
    assert calculator.get_property("energy", atoms, allow_calculation=False) is None
    assert atoms.get_properties(["energy"])["energy"] == atoms.get_potential_energy()
    calculator.set(potential="gupta")
    assert atoms.get_potential_energy() == Verlitz("gupta").get_potential_energy(atoms)
    with pytest.raises(verlitz.BadInput):
        calculator.set(potential="golf")
    assert calculator.todict() == {"potential": "gupta"}


def test_set_loads_a_changed_model_of_the_same_name():
    atoms, keys = particle(), dict(LJ)
    for neurons in 5, 6:
        model = RandomNep(neurons=neurons)
        model.write("nep.txt")
        atoms.calc.set(potential="nep.txt")
        assert atoms.get_potential_energy() == pytest.approx(model.energies(atoms).sum(), abs=1e-3)
    atoms.calc.set(potential=keys)
    energy = atoms.get_potential_energy()
    keys["epsilon"] *= 2
    assert atoms.calc.parameters["potential"] == LJ
    atoms.calc.set(potential=keys)
    assert atoms.get_potential_energy() == pytest.approx(2 * energy)


def test_copies_outlive_the_original_in_another_folder(monkeypatch):
    Path("it's [a] földer").mkdir()
    RandomNep().write("it's [a] földer/nep.txt")
    atoms = particle()
    atoms.calc = Verlitz("it's [a] földer/nep.txt", precision="double")
    moved = atoms.copy()
    moved.rattle(0.1)
    expected = atoms.calc.get_potential_energy(moved)
    atoms.get_forces()
    copies = [
        copy.copy(atoms.calc),
        copy.deepcopy(atoms).calc,
        pickle.loads(pickle.dumps(atoms.calc)),
    ]
    del atoms
    gc.collect()
    monkeypatch.chdir("it's [a] földer")
    assert [calculator.get_potential_energy(moved) for calculator in copies] == [expected] * 3


def energy_after_rattling(atoms):
    atoms.rattle(0.01, seed=3)
    return atoms.get_potential_energy()


def test_threads_and_forked_children():
    atoms = particle(threads=2, device="cpu")
    expected = energy_after_rattling(copy.deepcopy(atoms))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(energy_after_rattling, [atoms]).get(120) == expected
    with ThreadPoolExecutor(3) as pool:
        copies = [copy.deepcopy(atoms) for _ in range(6)]
        assert list(pool.map(energy_after_rattling, copies)) == [expected] * 6
        found = pool.map(lambda n: verlitz.levels(np.diag(np.arange(n, 40)), 1), range(6))
        assert [levels.energies[0] for levels in found] == pytest.approx(range(6), abs=1e-9)


@pytest.mark.parametrize("potential", ["gold", "gupta", LJ])
def test_bad_atoms_are_named_and_leave_no_trace(potential):
    atoms = Atoms("Au3", [[0, 0, 0], [0, 0, 0.9], [0, 3, 0]], calculator=Verlitz(potential))
    energy = atoms.get_potential_energy()
    faults = [
        ("positions", 1, 0, "atoms 0 and 1 .* coincide"),
        ("positions", 1, [0, 0, 1e-4], "atoms 0 and 1 .* coincide"),
        ("positions", 2, np.nan, "atom 2 is not within"),
        ("numbers", 0, 0, "atomic number 0"),
        ("pbc", 0, True, "cell"),
        ("cell", 1, np.inf, "not finite"),
    ]
    for name, index, value, cause in faults:
        spoilt = atoms.copy()
        getattr(spoilt, name)[index] = value
        with pytest.raises(verlitz.BadInput, match=cause):
            atoms.calc.get_forces(spoilt)
        assert atoms.get_potential_energy() == energy
    with pytest.raises(verlitz.BadInput, match="0 atoms"):
        atoms.calc.get_forces(Atoms())


@pytest.mark.parametrize("device", ["cpu", *devices()])
def test_md_follows_ases_integrator(device):
    choose_design("md", "double")
    atoms = alloy(["Cu", "Ni"], 3.7)
    atoms.set_masses(np.linspace(20, 80, len(atoms)))
    atoms.set_constraint(FixAtoms([0, 5]))
    atoms.set_velocities(np.random.default_rng(1).normal(0, 0.02, (len(atoms), 3)))
    peer = atoms.copy()
    peer.calc = LennardJones(epsilon=0.2, sigma=2.3, rc=5.0)
    VelocityVerlet(peer, 2 * units.fs).run(10)
    end = Verlitz(LJ, precision="double", device=device).md(atoms, steps=10, timestep=2)
    assert os.listdir() == []
    assert abs(atoms.positions - peer.positions).max() < 1e-7
    assert abs(atoms.get_velocities() - peer.get_velocities()).max() < 1e-7
    assert end["time"] == 20 and end["kinetic_energy"] == pytest.approx(peer.get_kinetic_energy())


def test_md_writes_and_resumes_only_with_an_output():
    start, whole = particle(), particle()
    keys = dict(ensemble="langevin", temperature=[300, 300], seed=np.int64(1), thermo_every=10)
    whole.calc.md(whole, steps=40, **keys)
    for steps in 20, 40:
        atoms = start.copy()
        start.calc.md(atoms, steps=steps, output=Path("a run"), resume=True, **keys)
    assert np.array_equal(atoms.positions, whole.positions)
    with h5py.File("a run.h5md") as file:
        assert list(file["thermo/step"]) == [0, 10, 20, 30, 40]
    for more, cause in [({"output": "a run"}, "exists"), ({"resume": True}, "need an 'output'")]:
        with pytest.raises(verlitz.BadInput, match=cause):
            start.calc.md(start, steps=1, **more)
    before = os.listdir()
    start.calc.md(start, stages=[{"steps": 5, "temperature": 100}, {"relax": {"fmax": 0.02}}])
    assert abs(start.get_forces()).max() < 0.02 and os.listdir() == before
    start.set_constraint(FixBondLength(0, 1))
    with pytest.raises(verlitz.BadInput, match="not FixBondLength"):
        start.calc.md(start, steps=1)


def test_md_refuses_to_change_the_elements():
    atoms = alloy(["Ag", "Cu"], 3.9)
    with pytest.raises(verlitz.BadInput, match="cannot change the elements"):
        Verlitz("gupta").md(atoms, steps=1, temperature=300, swaps=True)


def test_md_warns_fails_and_yields_to_ctrl_c():
    atoms = particle()
    atoms.set_velocities(np.full((len(atoms), 3), 0.01))
    with pytest.warns(RuntimeWarning, match="overall translation"):
        atoms.calc.md(atoms, ensemble="nvt", temperature=300, steps=1)
    with pytest.raises(verlitz.Failure, match="blew up"):
        atoms.calc.md(atoms, steps=200, timestep=500)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        atoms.calc.md(atoms, steps=10**12)
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler


def hermitian(dtype, rows=120):
    matrix = scipy.sparse.random_array((rows, rows), density=0.05, dtype=dtype, rng=1)
    return (matrix + matrix.conj().T).tocsr()


def check_levels(matrix, found, expected):
    vectors = found.vectors
    assert found.energies == pytest.approx(expected, abs=1e-10)
    assert abs(vectors.conj().T @ vectors - np.eye(len(expected))).max() < 1e-10
    residuals = np.linalg.norm(matrix @ vectors - vectors * found.energies, axis=0)
    assert residuals == pytest.approx(found.residuals, abs=1e-12) and residuals.max() < 1e-8


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize(
    ("form", "method"),
    [(scipy.sparse.csc_matrix, method) for method in ("filter", "lanczos", "invert")]
    + [(aslinearoperator, method) for method in ("auto", "lanczos")],
)
def test_levels_against_lapack(form, dtype, method):
    matrix = hermitian(dtype)
    exact = np.linalg.eigvalsh(matrix.toarray())
    sides = [
        ({}, exact),
        ({"above": 0.3}, exact[exact > 0.3]),
        ({"below": 2}, exact[exact < 2][::-1]),
    ]
    for side, expected in sides:
        found = verlitz.levels(form(matrix), 5, vectors=True, method=method, seed=1, **side)
        check_levels(matrix, found, expected[:5])
    assert os.listdir() == []


def test_an_operator_cannot_be_factorised():
    with pytest.raises(verlitz.BadInput, match="method=invert: it needs the entries"):
        verlitz.levels(aslinearoperator(hermitian(float)), 3, method="invert")


@pytest.mark.skipif(SANITIZED, reason="the sanitizer refuses RTLD_DEEPBIND")
def test_factorising_beside_the_fortran_routines_of_mpi():
    """Sequential MUMPS must call its own stand-ins for them, since MPI has not been started."""
    script = """import ctypes, ctypes.util, numpy, verlitz
ctypes.CDLL(ctypes.util.find_library("mpi_mpifh"), ctypes.RTLD_GLOBAL).mpi_init_
print(verlitz.levels(numpy.diag(numpy.arange(3.0, 99)), 1, method="invert").energies[0])"""
    Path("script.py").write_text(script)
    assert float(python(Path("script.py").resolve())) == pytest.approx(3, abs=1e-10)


@pytest.mark.parametrize("scale", [1e-12, 1e12])
@pytest.mark.parametrize("form", [scipy.sparse.csc_matrix, aslinearoperator])
def test_levels_of_any_scale(form, scale):
    matrix = hermitian(complex)
    found = verlitz.levels(form(scale * matrix), 3, seed=1, method="filter")
    assert found.energies / scale == pytest.approx(np.linalg.eigvalsh(matrix.toarray())[:3], 1e-10)


@pytest.mark.parametrize("device", devices())
def test_levels_on_a_device(device):
    choose_design("eig")
    matrix = hermitian(complex, 40)
    found = verlitz.levels(matrix, 2, vectors=True, device=device, seed=1)
    check_levels(matrix, found, np.linalg.eigvalsh(matrix.toarray())[:2])


def test_matrices_as_users_hold_them():
    dense = np.array([[2, -1, 0], [-1, 2, 0], [0, 0, 0]])
    repeated = scipy.sparse.csr_array(([-1, 1, 1, 2, -1], [1, 0, 0, 1, 0], [0, 3, 5, 5]), (3, 3))
    forms = [dense, dense.tolist(), dense.astype(complex), dense.astype("f4").T, repeated]
    for form in [*forms, scipy.sparse.lil_array(dense), scipy.sparse.dia_matrix(dense)]:
        check_levels(dense, verlitz.levels(form, 3, vectors=True), [0, 1, 3])


@pytest.mark.parametrize(
    "matrix, keys, cause",
    [
        (np.triu(np.ones((3, 3))), {}, "not Hermitian"),
        (aslinearoperator(np.triu(np.ones((3, 3)))), {}, "not Hermitian"),
        (aslinearoperator(1j * np.eye(3)), {}, "not Hermitian"),
        (aslinearoperator(np.full((3, 3), np.nan)), {}, "not finite"),
        (np.diag([1, np.inf]), {}, r"entry \(1, 1\)"),
        (np.ones((2, 3)), {}, "2 by 3"),
        (np.ones(3), {}, "two axes"),
        (np.ones((0, 0)), {}, "0 rows"),
        (np.eye(3), {"count": 4}, "only 3"),
        (np.eye(3), {"count": 0}, "1 to 2000"),
        (np.eye(3), {"above": 0, "below": 2}, "not both"),
        (np.eye(3), {"field": [0, 0, 1]}, "not to a matrix"),
        (np.eye(3), {"methd": "filter"}, "did you mean 'method'"),
    ],
)
def test_bad_matrices(matrix, keys, cause):
    with pytest.raises(verlitz.BadInput, match=cause):
        verlitz.levels(matrix, **{"count": 1, **keys})


@pytest.mark.parametrize("method", ["filter", "lanczos"])
@pytest.mark.parametrize("calls", [0, 10, 60])
def test_an_operators_exception_comes_through(calls, method):
    matrix, allowed = hermitian(float), iter(range(calls))

    def multiply(block):
        return matrix @ block if next(allowed, None) is not None else 1 / 0

    with pytest.raises(ZeroDivisionError):
        operator = LinearOperator(matrix.shape, multiply, matmat=multiply, dtype=float)
        verlitz.levels(operator, 3, method=method)


@pytest.mark.parametrize("spin_orbit, band", [(True, "conduction"), (False, "valence")])
def test_a_dot_against_its_dense_hamiltonian(spin_orbit, band):
    atoms = ase.io.read(DATA / "tight_binding" / "sip-box2.xyz")
    atoms.arrays["potential"] = np.linspace(0, 0.05, len(atoms))
    matrix, valence = hamiltonian(atoms, spin_orbit, field=(0, 0, 0.1))
    exact = np.linalg.eigvalsh(matrix.toarray())
    expected = exact[valence:] if band == "conduction" else exact[:valence][::-1]
    found = dot_levels(atoms, 3, spin_orbit=spin_orbit, band=band, field=[0, 0, 0.1], vectors=True)
    assert found.energies == pytest.approx(expected[:3], abs=1e-7)
    assert abs(matrix @ found.vectors - found.vectors * found.energies).max() < 1e-6
    weights = (abs(found.vectors.T) ** 2).reshape(3, len(atoms), -1).sum(axis=2)
    assert abs(found.densities - weights).max() < 1e-12


@pytest.mark.parametrize(("spin_orbit", "k"), [(True, 0.2), (False, 0.2), (False, 0.5)])
def test_an_alloy_wire_against_its_dense_hamiltonian(spin_orbit, k):
    atoms = strained.random_alloy(np.random.default_rng(1), [1, 1, 2], 1, germanium=0.5, donors=1)
    model = dict(spin_orbit=spin_orbit, k=[k, 0, 0], magnetic_field=[0, 0, 9 * spin_orbit])
    matrix, valence = strained.hamiltonian(atoms, **model)
    found = dot_levels(atoms, 3, parameters="niquet", vectors=True, **model)
    assert found.energies == pytest.approx(np.linalg.eigvalsh(matrix)[valence:][:3], abs=1e-9)
    assert abs(matrix @ found.vectors - found.vectors * found.energies).max() < 1e-8
    with pytest.raises(verlitz.BadInput, match="only the command eig takes a list"):
        dot_levels(atoms, parameters="niquet", k=[[0, 0, 0], [k, 0, 0]])


@pytest.mark.parametrize("value", [None, "false"])
def test_spin_orbit_must_be_a_bool(value):
    with pytest.raises(verlitz.BadInput, match="True or False"):
        dot_levels(bulk("Si"), spin_orbit=value, vectors=True)


def test_the_example():
    relaxed, heated, chain = (
        line.split() for line in python("inputs/library/gold.py").splitlines()
    )
    assert float(relaxed[1]) < particle().get_potential_energy() and float(heated[1]) > float(
        relaxed[1]
    )
    assert float(chain[1]) == pytest.approx(-2 * np.cos(np.pi / 201), abs=1e-10)


def test_an_mpi4py_communicator():
    assert python("tests/library/ranks.py", ranks=3).count("done") == 3


def test_a_density_beyond_the_table_is_a_warning():
    atoms = bulk("Cu", a=2.5, cubic=True)
    atoms.calc = Verlitz(potential="/usr/share/lammps/potentials/Cu_mishin1.eam.alloy")
    with pytest.warns(RuntimeWarning, match="beyond the table"):
        atoms.get_forces()


def test_a_temperature_takes_effect_on_atoms_that_move():
    atoms, calculator = Icosahedron("Au", 2), Verlitz(potential="gupta")
    calculator.md(atoms, temperature=50, steps=0)
    with pytest.warns(RuntimeWarning, match="drew new velocities"):
        assert calculator.md(atoms, temperature=900, steps=0)["temperature"] == pytest.approx(900)


def test_the_calculator_passes_messages():
    model = RandomNequix()
    atoms = bulk("Cu", a=3.9) * 2
    atoms.numbers[:3] = 8, 8, 14
    atoms.calc = Verlitz(model.write("random.nqx"), device="cpu")
    for seed in range(3):  # the later ones move the system that it has kept
        atoms.rattle(0.1, seed=seed)
        atoms.set_cell(atoms.cell * 1.01, scale_atoms=True)
        assert atoms.get_potential_energies() == pytest.approx(model.energies(atoms), abs=1e-8)
    assert atoms.get_stress() == pytest.approx(calculate_numerical_stress(atoms), abs=1e-7)
