"""The LO-TO splitting, against the Lyddane-Sachs-Teller relation, larger supercells and phonopy."""

import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk
from charge_models import ChargedNep
from lattice_sums import THZ, relaxed, run

COULOMB = 14.399645
IONS = [
    {"kind": "lj", "epsilon": 0.05, "sigma": 2.9, "cutoff": 3.5},
    {"kind": "coulomb", "charges": {"Na": 1, "Cl": -1}},
]
SALT = bulk("NaCl", "rocksalt", a=5.7)


def test_lyddane_sachs_teller_and_the_path():
    found = run("phonons", SALT, IONS, mesh=20)
    first = found["path/frequencies"][0]
    transverse, longitudinal, mass = first[3], first[5], 1 / (1 / SALT.get_masses()).sum()
    static = 1 + 4 * np.pi * COULOMB / (SALT.get_volume() * mass * (transverse / THZ) ** 2)
    assert (longitudinal / transverse) ** 2 == pytest.approx(static, rel=1e-5)
    assert abs(first[:3]).max() < 1e-3 and found["epsilon_infinity"] == 1
    assert np.array_equal(found["born_charges"], [np.eye(3), -np.eye(3)])


def test_a_small_supercell_gives_what_fits_a_large_one():
    point = [1 / 7, 2 / 7, 0]
    small = run("phonons", SALT, IONS, qpoints=point)
    large = run("phonons", SALT, IONS, qpoints=point, supercell=[7, 7, 3])
    assert small["frequencies"] == pytest.approx(large["frequencies"], abs=2e-3)


def test_group_velocities_are_the_slopes():
    step = np.array([1e-5, 2e-5, -1e-5])
    points = [([0.04, 0.01, 0] + sign * step).tolist() for sign in (0, 1, -1)]
    found = run("phonons", SALT, IONS, qpoints=points)
    slopes = (found["frequencies"][1] - found["frequencies"][2]) / 2000
    way = step @ SALT.cell.reciprocal()
    assert found["group_velocities"][0] @ way == pytest.approx(slopes, rel=1e-4, abs=1e-12)


def test_predicted_charges_against_phonopy_and_a_longer_supercell():
    """Γ's limit follows the Born charges, as in phonopy, and shorter waves the model's forces."""
    phonopy = pytest.importorskip("phonopy")
    atoms, model = bulk("OH", "wurtzite", a=3.4, c=5.8, u=0.36), ChargedNep(1).write("model.txt")
    points = [[0, 0, 0], [1e-4, 0, 0], [0, 0, 1e-4], [1 / 3, 1 / 3, 0], [1 / 17, 0, 0]]
    found = run("phonons", atoms, model, qpoints=points, supercell=[6, 6, 4], export="phonopy")
    assert found["epsilon_infinity"] == pytest.approx(1.69)
    theirs = phonopy.load("phonons.phonopy.yaml", force_constants_filename="phonons.fc2.hdf5")
    theirs.run_qpoints(points[:4])
    own = found["frequencies"][:4]
    optical = abs(own) > 1  # phonopy's acoustic modes ring by 0.2 THz near Γ
    assert (~optical).sum() == 9 and abs(own[~optical]).max() < 0.02
    assert own[optical] == pytest.approx(theirs.qpoints.frequencies[optical], abs=0.01)
    assert abs(found["frequencies"][1] - found["frequencies"][0]).max() > 0.3
    exact = run("phonons", atoms, model, qpoints=points[4], supercell=[17, 2, 1])
    assert found["frequencies"][4] == pytest.approx(exact["frequencies"][0], abs=0.02)


def test_a_polar_slab_is_checked_with_its_vacuum_open():
    slab = Atoms("NaCl", [[0, 0, 0], [0, 0, 2.6]], cell=[5, 5, 14], pbc=True)
    slab = relaxed(slab, IONS)
    assert "it has a force of" in run("phonons", slab, IONS, supercell=[1, 1, 1], mesh=2)["notes"]
