"""Electric fields, and the dipoles and polarizabilities along a run, against closed forms."""

import ase.io
import numpy as np
import pytest
from ase import Atoms
from charge_models import ChargedNep, DipoleNep, PolarizabilityNep
from harness import devices, refusal, verlitz
from results import everything, frames, thermo

MV2, BOHR = 103.642697, 0.529177211
IDEAL = {"kind": "lj", "epsilon": 1e-12, "sigma": 0.1, "cutoff": 0.2}
LJ = {"kind": "lj", "epsilon": 0.2, "sigma": 1.9, "cutoff": 4}
FIELD = np.array([0.3, -0.1, 0.2])
ALLOY = dict(
    structure={"shape": "fcc", "element": ["Au", "Cu"], "cells": 2, "lattice_constant": 3.9},
    potential={"kind": "gupta", "cutoff": 5},
    charges={"Au": -1, "Cu": 1},
    temperature=300,
)


def md(output="run", **keys):
    return verlitz("md", output=output, **dict(device="cpu", seed=1, overwrite=True) | keys)


def vector(rows, name):
    return np.stack([rows[f"{name}_{axis}"] for axis in "xyz"], axis=1)


def at_frame(atoms, frame):
    return Atoms(atoms.numbers, frames("position")[frame])


def molecule():
    corners = 2.1 * np.indices((2, 2, 1)).reshape(3, -1).T
    atoms = Atoms("OHHO", corners + np.random.default_rng(5).uniform(-0.2, 0.2, (4, 3)))
    ase.io.write("in.xyz", atoms)
    return atoms


@pytest.mark.parametrize("device", ["cpu", *devices()])
def test_free_ions_fall_along_the_field(device):
    atoms = Atoms("NaCl", [[0, 0, 0], [3, 4, 5]], cell=[9, 9, 9], pbc=True, charges=[1, -1])
    ase.io.write("in.xyz", atoms)
    keys = dict(structure="in.xyz", potential=IDEAL, dipole=True, thermo_every=10, device=device)
    stages = [{"steps": 20, "electric_field": FIELD.tolist()}, {"steps": 20, "electric_field": 0}]
    md(**keys, stages=stages)
    rows = thermo()
    time, driven = rows["time"][:, None], np.minimum(rows["time"], 20)[:, None]
    rate = FIELD * (1 / atoms.get_masses()).sum() / MV2
    change = rate * driven * (time - driven / 2)
    assert vector(rows, "current") == pytest.approx(rate * driven, rel=1e-4)
    assert vector(rows, "dipole") + [3, 4, 5] == pytest.approx(change, rel=1e-4)
    assert vector(rows, "polarisation") == pytest.approx(16.021766 * change / 9**3, rel=1e-4)
    assert rows["field_work"] == pytest.approx(rows["kinetic_energy"], rel=1e-6)
    assert abs(rows["conserved_energy"]).max() < 1e-9


def test_friction_gives_a_charged_whole_its_drift_current():
    ase.io.write("in.xyz", Atoms("Na", cell=[9, 9, 9], pbc=True))
    keys = dict(structure="in.xyz", potential=IDEAL, charges={"Na": 1}, dipole=True, steps=1000)
    md(**keys, ensemble="langevin", temperature=0, coupling_time=100, electric_field=FIELD.tolist())
    assert vector(thermo(), "current")[-1] == pytest.approx(100 * FIELD / (22.99 * MV2), rel=0.01)


def test_a_relaxation_displaces_tethered_ions():
    atoms = Atoms("NaCl", [[0, 0, 0], [3, 4, 5]])
    ase.io.write("in.xyz", atoms)
    keys = dict(structure="in.xyz", potential=IDEAL, charges={"Na": 2, "Cl": -1})
    keys |= dict(groups={"all": {}}, springs={"all": {"stiffness": 4}})
    md(**keys, electric_field=FIELD.tolist(), stages=[{"relax": {"fmax": 1e-6}}, {"steps": 1}])
    moved = frames("position")[0] - atoms.positions
    assert moved == pytest.approx(np.outer([2, -1], FIELD) / 4, abs=1e-6)


def test_a_changing_cell_neither_polarises_nor_breaks_the_balance_of_energy():
    md(**ALLOY, ensemble="nph", electric_field=[0, 0, 0.5], dipole=True, steps=200, thermo_every=10)
    rows = thermo()
    assert np.ptp(rows["volume"]) > 1
    assert np.ptp(rows["conserved_energy"]) < 0.01 * np.ptp(rows["field_work"])
    md(**ALLOY, fixed=["0-31"], strain_rate=[1e-3, 0, 0], dipole=True, steps=20, thermo_every=10)
    assert abs(thermo()["dipole_x"][0]) > 1 and abs(vector(thermo(), "polarisation")).max() < 1e-9


@pytest.mark.parametrize("device", ["cpu", *sorted({*devices()} - {"xrt", "xdma"})])
def test_born_charges_give_the_force_the_current_and_the_dipole(device):
    atoms, model = molecule(), ChargedNep(1)
    keys = dict(structure="in.xyz", potential=model.write("model.txt"), precision="double")
    keys |= dict(trajectory_forces=True, device=device, temperature=300, timestep=0.05)
    md(**keys, steps=0)
    plain = frames("forces")[0]
    output = dict(thermo_every=20, trajectory_every=20, dipole=True)
    md(**keys, **output, steps=20, electric_field=FIELD.tolist())
    first, last = (model.born_charges(at_frame(atoms, frame)) for frame in (0, 1))
    rows, moved = thermo(), np.diff(frames("position"), axis=0)[0]
    assert frames("forces")[0] - plain == pytest.approx(FIELD @ first, abs=1e-6)
    current = np.einsum("iab,ib->a", last, frames("velocity")[1] / 1000)
    assert vector(rows, "current")[1] == pytest.approx(current, abs=1e-7)
    dipole = np.einsum("iab,ib->a", (first + last) / 2, moved)
    assert vector(rows, "dipole")[1] == pytest.approx(dipole, abs=1e-7)
    assert rows["field_work"][1] == pytest.approx(FIELD @ dipole, rel=0.01)
    assert np.ptp(rows["conserved_energy"]) < 0.01 * abs(rows["field_work"][1])
    assert rows["epsilon_infinity"][0] == pytest.approx(1.3**2)


def test_models_give_the_tensors_of_each_row():
    atoms, dipole, polarizability = molecule(), DipoleNep(), PolarizabilityNep()
    keys = dict(dipole=dipole.write("mu.txt"), polarizability=polarizability.write("alpha.txt"))
    keys |= dict(structure="in.xyz", potential=LJ, temperature=900, precision="double")
    md(**keys, dipole_unit="bohr", steps=10, thermo_every=10, trajectory_every=10)
    rows, last = thermo(), at_frame(atoms, 1)
    assert vector(rows, "dipole")[1] == pytest.approx(BOHR * dipole.tensor(last), abs=1e-5)
    found = [rows[f"polarizability_{part}"][1] for part in ("xx", "yy", "zz", "yz", "xz", "xy")]
    assert found == pytest.approx(polarizability.tensor(last).flat[[0, 4, 8, 5, 2, 1]], abs=1e-5)


def test_stages_restarts_and_ranks_change_no_bit():
    molecule()
    keys = dict(structure="in.xyz", potential=ChargedNep(2).write("model.txt"), dipole=True)
    keys |= dict(polarizability=PolarizabilityNep().write("alpha.txt"), temperature=300)
    stages = [{"steps": 6}, {"steps": 12, "ensemble": "nvt", "electric_field": FIELD.tolist()}]
    keys |= dict(stages=stages, thermo_every=3, timestep=0.1)
    md("whole", **keys)
    md(**keys, steps=10)
    md(**keys, resume=True, overwrite=False, ranks=2)
    assert everything("run") == everything("whole")
    other = keys | dict(polarizability=ChargedNep(1).write("other.txt"))
    assert "polarizability" in refusal("md", output="run", resume=True, **other)


@pytest.mark.parametrize(
    "keys, cause",
    [
        (dict(electric_field=[0, 1]), "expected [x,y,z]"),
        (dict(electric_field=[0, 0, 1], charges={"Au": 1}), "Cu has none"),
        (dict(electric_field=[0, 0, 1], charges={"Au": 1, "Cu": 1}), "whose charge is 32 e"),
        (dict(dipole=True, charges=None), "dipole: Cu has no charge"),
        (dict(dipole=True, thermo_every=0), "needs rows of /thermo"),
        (dict(dipole=True, swaps={"every": 5}, ensemble="nvt"), "cannot be combined with 'swaps'"),
        (dict(dipole="mu.txt", charges=None), "mu.txt has no"),
        (dict(), "charges: needs 'electric_field'"),
    ],
)
def test_refusals(keys, cause):
    DipoleNep().write("mu.txt")
    given = {key: value for key, value in (ALLOY | keys).items() if value is not None}
    assert cause in refusal("md", steps=1, seed=1, **given)
