"""Infrared and Raman spectra, dielectric constants and polarisations of harmonic oscillators."""

import re
from pathlib import Path

import ase.io
import h5py
import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk
from charge_models import PolarizabilityNep
from harness import refusal, verlitz
from results import columns, thermo

MV2, BOLTZMANN, COULOMB, LIGHT = 103.642697, 8.617333262e-5, 14.399645, 2997.92458
IDEAL = {"kind": "lj", "epsilon": 1e-12, "sigma": 0.1, "cutoff": 0.2}
MORSE = {"d0": 6, "alpha": 2, "r0": 1}
SALT, STIFFNESS = bulk("NaCl", "rocksalt", a=5.6, cubic=True), 3


def oscillate(stiffness=STIFFNESS, **keys):
    """Ions on springs in a Langevin bath, which is Lorentz's model."""
    ase.io.write("in.xyz", SALT)
    usual = dict(structure="in.xyz", potential=IDEAL, charges={"Na": 1, "Cl": -1}, dipole=True)
    usual |= dict(groups={"all": {}}, springs={"all": {"stiffness": stiffness}}, seed=1)
    usual |= dict(ensemble="langevin", temperature=300, timestep=5, thermo_every=2)
    verlitz("md", output="run", device="cpu", trajectory_every=0, overwrite=True, **usual | keys)


def analyze(kind, **keys):
    printed = verlitz("analyze", "run.h5md", kind=kind, output=kind, overwrite=True, **keys).stdout
    verlitz("plot", f"{kind}.txt", output=kind, overwrite=True)
    return columns(f"{kind}.txt"), printed


def test_lorentz_oscillators():
    oscillate(steps=40000)
    found, printed = analyze("dielectric")
    value, error = map(float, re.search(r"dielectric +(\S+) ± (\S+),", printed).groups())
    expected = 1 + 4 * np.pi * COULOMB * len(SALT) / (STIFFNESS * SALT.get_volume())
    assert abs(value - expected) < 3 * error < 0.1 * expected
    assert found["epsilon"][-1] == pytest.approx(value, rel=1e-3)

    found, _ = analyze("infrared", window=400)
    omega, friction = 2 * np.pi * found["frequency"][:, None] / 1000, 1 / 200
    masses = MV2 * SALT.get_masses()
    lines = friction * omega**2 / ((STIFFNESS / masses - omega**2) ** 2 + (friction * omega) ** 2)
    sigma = (lines / masses).sum(axis=1) / SALT.get_volume()
    absorption = 4 * np.pi * COULOMB * sigma / LIGHT * 1e8
    near = (found["frequency"] > 3) & (found["frequency"] < 8)
    assert found["absorption"].sum() == pytest.approx(absorption.sum(), rel=0.05)
    misses = ((found["absorption"] - absorption) / found["error"])[near]
    assert 0.5 < np.sqrt(np.mean(misses**2)) < 2

    with h5py.File("run.h5md", "r+") as file:  # as from a dipole model
        del file["thermo/current_x"]
    of_dipole, _ = analyze("infrared", window=400)
    assert of_dipole["absorption"][near] == pytest.approx(found["absorption"][near], rel=0.05)
    # Kramers and Kronig's relation ties the two analyses together.
    static = 1 + 2 / np.pi * (of_dipole["loss"][1:] / np.arange(1, 401)).sum()
    assert static == pytest.approx(value, rel=0.03)


def test_raman_activities_of_two_modes():
    oscillate(steps=4000)
    rows = thermo()
    kt = BOLTZMANN * rows["temperature"].mean()

    def coordinate(frequency):
        omega = 2 * np.pi * frequency / 1000
        return np.sqrt(2 * kt / MV2) / omega * np.cos(omega * rows["time"])

    breathing, shear = 0.5 * coordinate(10), 0.2 * coordinate(30)
    parts = dict(xx=9 + breathing + shear, yy=9 + breathing - shear, zz=9 + breathing)
    with h5py.File("run.h5md", "r+") as file:
        for part, values in (parts | dict(yz=shear, xz=0 * shear, xy=0 * shear)).items():
            file[f"thermo/polarizability_{part}"] = values
    found, printed = analyze("raman")
    low, step = found["frequency"] < 20, found["frequency"][1]
    assert found["activity"][low].sum() * step == pytest.approx(45 * 0.5**2, rel=0.01)
    assert found["activity"][~low].sum() * step == pytest.approx(7 * 6 * 0.2**2, rel=0.01)
    assert np.interp([10, 30], found["frequency"], found["depolarisation"]) == pytest.approx(
        [0, 0.75], abs=1e-3
    )
    assert "334, 1001/cm" in printed and "Raman spectrum" in Path("raman.svg").read_text()


def test_the_polarisation_in_a_field():
    oscillate(steps=4000, electric_field=[0, 0.6, -0.8], temperature=[300, 100])
    found, _ = analyze("polarisation", bins=4)
    expected = 16.021766 * len(SALT) / (STIFFNESS * SALT.get_volume())
    assert found["polarisation"] == pytest.approx(expected, rel=0.03)
    assert found["polarisation_z"] == pytest.approx(-0.8 * expected, rel=0.03)
    assert found["temperature"][-1] == pytest.approx(125, rel=0.1)
    assert "has a ramp" in refusal("analyze", "run.h5md", kind="infrared")


def test_what_would_mislead_is_refused():
    oscillate(stiffness=1e-9, steps=4000)
    assert "no constant" in analyze("dielectric")[1]
    assert "a run with 'polarizability'" in refusal("analyze", "run.h5md", kind="raman", ranks=2)
    oscillate(stages=[{"steps": 300}, {"steps": 4000, "thermo_every": 36, "coupling_time": 2000}])
    assert "choose the 'stage'" in refusal("analyze", "run.h5md", kind="dielectric")
    assert "lower thermo_every" in refusal("analyze", "run.h5md", kind="infrared", stage=2)


def test_a_molecule_has_its_sum_rule_and_no_folded_line():
    ase.io.write("in.xyz", Atoms("HO", [[0, 0, 0], [0.6, 0.6, 0.53]]))
    bond = {"kind": "morse", "cutoff": 6, "pairs": dict.fromkeys(["H-H", "H-O", "O-O"], MORSE)}
    keys = dict(structure="in.xyz", potential=bond, temperature=30, timestep=0.1, steps=9000)
    keys |= dict(output="run", overwrite=True, seed=1, device="cpu", trajectory_every=0)
    verlitz("md", **keys, charges={"H": 0.4, "O": -0.4}, dipole=True, thermo_every=10)
    found, mass = analyze("infrared")[0], MV2 / (1 / 1.008 + 1 / 15.999)
    area = found["cross_section"].sum() * found["frequency"][1] / 1000
    assert area == pytest.approx(np.pi * COULOMB * 0.4**2 / (3 * mass * LIGHT), rel=0.01)
    # The line at 110 THz would show at 33 THz, and a model has no current that could tell.
    model = PolarizabilityNep().write("alpha.txt")
    verlitz("md", **keys, polarizability=model, thermo_every=70)
    assert "lower thermo_every" in refusal("analyze", "run.h5md", kind="raman")


def test_a_lost_dipole_gives_no_polarisation():
    oscillate(steps=10)
    with h5py.File("run.h5md", "r+") as file:
        file["thermo/dipole_x"][-1] = np.nan
    assert "left their sites" in refusal("analyze", "run.h5md", kind="polarisation")
