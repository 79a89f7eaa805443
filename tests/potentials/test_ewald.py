"""Particle-mesh Ewald, against Madelung constants, plain Ewald sums and LAMMPS."""

from pathlib import Path

import ase.io
import h5py
import lammps
import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk
from classical_models import write
from ewald import BORN_MAYER, COULOMB, IONS, SALT, ewald
from harness import devices, instruction_sets, refusal, verlitz

MELT = [SALT | {"cutoff": 6}, IONS | {"cutoff": 6, "accuracy": 1e-4}]


def evaluate(frames, potential, **keys):
    keys = {"device": "cpu", "overwrite": True} | keys
    verlitz("eval", structure=write("in.xyz", frames), potential=potential, **keys)
    return ase.io.read("eval.xyz", ":")


def charged(atoms, **charges):
    atoms.set_initial_charges([charges[symbol] for symbol in atoms.symbols])
    return atoms


def rock_salt(cells=2, rattle=0.2):
    atoms = bulk("NaCl", "rocksalt", 5.8, cubic=True).repeat(cells)
    atoms.rattle(rattle, seed=1)
    return charged(atoms, Na=1, Cl=-1)


def random_ions(seed, pbc):
    """A dense, oblique cell with a net charge and a dipole. Ions are 1 Å apart or more."""
    rng = np.random.default_rng(seed)
    cell = 6.5 * np.eye(3) + rng.uniform(-1.5, 1.5, (3, 3))
    sites = (np.indices([3, 3, 3]).reshape(3, -1).T + rng.uniform(0, 0.5, (27, 3))) / 3
    atoms = Atoms(
        "Na27", scaled_positions=sites + pbc * rng.integers(-3, 3, (27, 3)), cell=cell, pbc=pbc
    )
    atoms.set_initial_charges(
        np.round(rng.choice([-1, 1], 27) * rng.uniform(0.8, 1, 27), 4) * (1 + seed % 2)
    )
    return atoms


def rms(differences):
    return np.sqrt((differences**2).sum(axis=1).mean())


@pytest.mark.parametrize(("accuracy", "precision"), [(1e-5, "mixed"), (1e-9, "double")])
def test_madelung_constants(accuracy, precision):
    """Energies of a formula unit, over that of unit charges at the nearest neighbours' distance.
    The last is a lattice of like charges in their background."""
    crystals = [
        (charged(bulk("NaCl", "rocksalt", 5.64), Na=1, Cl=-1), 2.82, 1.747564594633),
        (
            charged(bulk("CsCl", "cesiumchloride", 4.12), Cs=1, Cl=-1),
            4.12 * 0.75**0.5,
            1.762674773071,
        ),
        (charged(bulk("ZnS", "zincblende", 5.41), Zn=1, S=-1), 5.41 * 3**0.5 / 4, 1.638055053389),
        (charged(bulk("CaF2", "fluorite", 5.46), Ca=2, F=-1), 5.46 * 3**0.5 / 4, 5.038784879849),
        (charged(Atoms("H", cell=[4, 4, 4], pbc=True), H=1), 4, 2.837297479481 / 2),
    ]
    sheet = Atoms(
        "NaCl", [[0, 0, 0], [3, 0, 0]], cell=[[3, 3, 0], [3, -3, 0], [0, 0, 0]], pbc=[1, 1, 0]
    )
    crystals.append((charged(sheet, Na=1, Cl=-1), 3, 1.615542626713))
    potential = {"kind": "coulomb", "accuracy": accuracy}
    found = evaluate([atoms for atoms, *_ in crystals], potential, precision=precision)
    for result, (_, distance, constant) in zip(found, crystals, strict=True):
        assert -result.get_potential_energy() * distance / COULOMB == pytest.approx(
            constant, rel=accuracy
        )


@pytest.fixture(scope="module")
def plain_sums():
    shapes = [[1, 1, 1], [1, 1, 1], [1, 0, 1], [1, 1, 0]]
    frames = [random_ions(seed, np.array(pbc, bool)) for seed, pbc in enumerate(shapes)]
    skewed = frames[0].copy()
    skewed.cell[1] += 5 * skewed.cell[0]
    sums = [ewald(atoms) for atoms in frames]
    return [*frames, skewed], [*sums, sums[0]]


@pytest.mark.parametrize(
    ("accuracy", "keys"),
    [(1e-3, {}), (1e-5, {}), (1e-6, {}), (1e-8, {"precision": "double"})]
    + [(1e-4, {"device": device}) for device in devices()],
    ids=str,
)
def test_the_accuracy_is_met(plain_sums, accuracy, keys):
    frames, sums = plain_sums
    found = evaluate(frames, {"kind": "coulomb", "accuracy": accuracy}, **keys)
    for result, (energies, forces) in zip(found, sums, strict=True):
        assert rms(result.get_forces() - forces) < accuracy * COULOMB
        rounding = 0 if "precision" in keys else 2**-22 * np.abs(energies).max()  # of floats
        assert result.get_potential_energies() == pytest.approx(
            energies, abs=2 * accuracy * COULOMB + rounding
        )
        assert np.abs(result.get_forces().sum(axis=0)).max() < 1e-6


@pytest.mark.parametrize("simd", instruction_sets())
def test_a_run_meets_the_accuracy(plain_sums, simd):
    """Runs take the cluster engine, which has a series for the pairs and rounds their forces."""
    frames, sums = plain_sums
    keys = {"steps": 1, "timestep": 1e-3, "trajectory_every": 1, "trajectory_forces": True}
    for atoms, (_, forces) in zip(frames[1:3], sums[1:3], strict=True):
        write("in.xyz", [atoms])
        run(potential={"kind": "coulomb"}, simd=simd, **keys)
        with h5py.File("md.h5md") as file:
            found, cell = (
                file[f"particles/trajectory/{name}/value"][0] for name in ("forces", "box/edges")
            )
        assert rms(found @ np.linalg.solve(cell, atoms.cell[:]) - forces) < 1e-5 * COULOMB


def test_ions_far_from_a_slab():
    """Beyond some 30 Å they see a uniform sheet, so a plain sum at that distance serves for all.
    A mesh across the whole void would be refused as too large."""
    near = random_ions(2, np.array([1, 1, 0], bool))
    normal = np.cross(*near.cell[:2])
    area, normal = np.linalg.norm(normal), normal / np.linalg.norm(normal)
    moves = np.zeros(len(near))
    moves[:3] = 1, 2, -1
    near.positions += 32 * np.outer(moves, normal)
    energies, forces = ewald(near, alpha=0.3)
    q, distances = near.get_initial_charges(), [0, 17, 1e3, 1e6]
    sheets = -np.pi * COULOMB / area * q * (np.abs(moves[:, None] - moves) @ q)
    frames = [near.copy() for _ in distances]
    for atoms, distance in zip(frames, distances, strict=True):
        atoms.positions += distance * np.outer(moves, normal)
    found = evaluate(frames, {"kind": "coulomb"})
    for result, distance in zip(found, distances, strict=True):
        expected = energies + distance * sheets
        assert rms(result.get_forces() - forces) < 1e-5 * COULOMB
        assert result.get_potential_energies() == pytest.approx(expected, abs=2e-5 * COULOMB)
        assert -result.get_stress()[:3].sum() * result.get_volume() == pytest.approx(
            expected.sum(), abs=5e-3, rel=1e-6
        )


def test_the_stress_follows_from_the_energy(plain_sums):
    """Coulomb's energy goes as 1/length, so the virial's trace is that energy, for a slab too."""
    frames, sums = plain_sums
    found = evaluate(frames, {"kind": "coulomb", "accuracy": 1e-8}, precision="double")
    for result, (energies, _) in zip(found, sums, strict=True):
        assert -result.get_stress()[:3].sum() * result.get_volume() == pytest.approx(
            energies.sum(), abs=1e-4
        )


@pytest.mark.skipif(not lammps.PROGRAM, reason="needs lammps")
def test_atoms_virials_are_those_of_lammps():
    atoms = rock_salt(1)
    commands = (
        "pair_style coul/long 8\npair_coeff * *\npair_modify table 0\nkspace_style ewald 1e-8"
    )
    ((energies, forces),) = lammps.evaluate([(atoms, ["Na", "Cl"], commands)])
    (result,) = evaluate(
        [atoms], {"kind": "coulomb", "accuracy": 1e-7}, precision="double", atom_stress=True
    )
    theirs = (
        np.loadtxt("job0.dump", skiprows=9)[:, [5, 8, 9, 8, 6, 10, 9, 10, 7]] / lammps.BAR_PER_EV
    )
    assert result.get_forces() == pytest.approx(forces, abs=2e-5)
    assert result.get_potential_energies() == pytest.approx(energies, abs=2e-5)
    assert result.arrays["atom_stress"] == pytest.approx(theirs, abs=1e-4)


def test_a_pair_term_that_takes_the_pairs_adds_up_the_same():
    """The pair term lacks one element and one pair, and has the shorter cutoff."""
    atoms = rock_salt()
    atoms.symbols[[0, 2]] = "K"
    ions = {"kind": "coulomb", "cutoff": 7}
    (alone,) = evaluate([atoms], ions, precision="double")
    neutral = atoms[~(atoms.symbols == "K")]
    for pairs in SALT, BORN_MAYER:
        limited = pairs | {"cutoff": 5, "exclude": "Na-Na"}
        (both,) = evaluate([atoms], [ions, limited], precision="double")
        (rest,) = evaluate([neutral], limited, precision="double")
        assert both.get_potential_energy() == pytest.approx(
            alone.get_potential_energy() + rest.get_potential_energy(), abs=1e-7
        )


def test_a_free_cluster_takes_the_direct_sum():
    atoms = rock_salt(1)
    atoms.pbc = False
    (default,), (direct,) = (evaluate([atoms], IONS | more) for more in ({}, {"method": "direct"}))
    assert default.get_potential_energy() == direct.get_potential_energy()


def run(**keys):
    keys = {
        "potential": MELT,
        "temperature": 2000,
        "timestep": 2,
        "seed": 1,
        "device": "cpu",
    } | keys
    verlitz("md", structure="in.xyz", overwrite=True, **keys)
    with h5py.File("md.h5md") as file:
        return {name: values[:] for name, values in file["thermo"].items()}


@pytest.mark.parametrize("pbc", [[1, 1, 1], [1, 1, 0]])
def test_energy_and_momentum_are_conserved(pbc):
    atoms = rock_salt(rattle=0.05)
    atoms.pbc = pbc
    write("in.xyz", [atoms])
    potential = [BORN_MAYER | {"cutoff": 7, "shift": True}, IONS]
    energies = run(potential=potential, steps=1000, timestep=1, thermo_every=50)["conserved_energy"]
    assert np.ptp(energies) / len(atoms) < 1e-4
    assert np.abs(ase.io.read("md.final.xyz").get_momenta().sum(axis=0)).max() < 1e-5


@pytest.mark.parametrize("device", ["cpu", *devices()])
def test_a_barostat_resumes_bitwise_while_the_mesh_changes(device):
    """The cell shrinks by a tenth. On the CPU the ranks change too."""
    atoms = rock_salt(2 if device == "cpu" else 1, rattle=0.05)
    atoms.set_cell(atoms.cell * 1.1, scale_atoms=True)
    write("in.xyz", [atoms])
    keys = {"ensemble": "npt", "pressure": 10, "pressure_time": 50, "device": device}
    run(steps=40, **keys)
    whole = Path("md.final.xyz").read_text()
    assert ase.io.read("md.final.xyz").get_volume() < 0.8 * atoms.get_volume()
    run(steps=20, **keys)
    verlitz(
        "md",
        structure="in.xyz",
        potential=MELT,
        temperature=2000,
        timestep=2,
        seed=1,
        steps=40,
        resume=True,
        ranks=3 if device == "cpu" else 1,
        **keys,
    )
    assert Path("md.final.xyz").read_text() == whole


def test_a_net_charge_is_told():
    result = verlitz("eval", structure=write("in.xyz", [rock_salt(1)[1:]]), potential=IONS)
    assert "the charges add up to -1 e" in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("command", "pbc", "keys", "message"),
    [
        ("eval", [0, 0, 1], {}, "for a wire take dsf"),
        ("eval", False, {"potential": IONS | {"method": "pme"}}, "a free cluster takes direct"),
        ("eval", True, {"potential": IONS | {"accuracy": 1e-9}}, "needs precision=double"),
        ("eval", True, {"potential": IONS | {"accuracy": 1}}, "'accuracy' must lie between"),
        ("eval", True, {"potential": IONS | {"damping": 0.2}}, "'damping' needs method: dsf"),
        ("eval", True, {"potential": {"kind": "coulomb", "elements": "Na"}}, "lacks"),
        ("eval", True, {"potential": [MELT[0], IONS | {"exclude": "Na-Na"}]}, "between all atoms"),
        ("eval", True, {"precision_report": "float16"}, "for an Ewald sum"),
        ("md", True, {"steps": 100, "heat_current": True}, "not computed for particle-mesh"),
        (
            "md",
            True,
            {"steps": 100, "conductivity": "green-kubo"},
            "not computed for particle-mesh",
        ),
        ("phonons", [True, True, False], {}, "give a 'supercell'"),
    ],
)
def test_refusals(command, pbc, keys, message):
    atoms = rock_salt(1, rattle=0)
    atoms.pbc = pbc
    assert message in refusal(
        command, structure=write("in.xyz", [atoms]), **{"potential": MELT} | keys
    )


def test_too_large_a_mesh_is_refused():
    atoms = rock_salt(1)
    atoms.cell = [1e4, 1e4, 1e4]
    assert "would need a mesh of" in refusal(
        "eval", structure=write("in.xyz", [atoms]), potential=IONS, ranks=2
    )
