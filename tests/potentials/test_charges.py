"""NEP models with charges, dipoles and polarizabilities, against NumPy and NEP_CPU's values."""

from pathlib import Path

import ase.io
import numpy as np
import pytest
from ase import Atoms
from charge_models import ChargedNep, DipoleNep, PolarizabilityNep
from harness import SHARED, refusal, verlitz
from plain import read_xyz
from results import thermo

CASES = {path.stem: path for path in sorted(SHARED.glob("charges/cases/*.xyz"))}
LJ = {"kind": "lj", "epsilon": 0.01, "sigma": 2, "cutoff": 5, "shift": True}
CELL = [[4.6, 0.3, 0], [-0.8, 4.9, 0.4], [0.5, 0.2, 5.3]]


def molecules(pbc=False):
    corners = np.indices((2, 2, 2)).reshape(3, -1).T[:6]
    shaken = 2.1 * corners + np.random.default_rng(5).uniform(-0.4, 0.4, (6, 3))
    return Atoms("OHHOHH", shaken, cell=CELL if pbc else None, pbc=pbc)


def keys_for(atoms, model):
    ase.io.write("in.xyz", atoms)
    return {"structure": "in.xyz", "potential": model.write("model.txt"), "overwrite": True}


def numbers_of(path="eval.xyz"):
    frame = read_xyz(path)
    pairs = {"energy", "virial", "dipole", "polarizability"} & set(frame.info)
    found = {key: frame.numbers(key) for key in pairs} | frame.columns
    return {key: np.array(values) for key, values in found.items()}


def evaluate(atoms, model, precision="double", **keys):
    verlitz("eval", **keys_for(atoms, model), precision=precision, **keys)
    return numbers_of()


@pytest.mark.parametrize("pbc", [True, False])
@pytest.mark.parametrize("mode", [1, 2])
def test_energy_forces_and_virial_follow_the_formulas(mode, pbc):
    atoms, model = molecules(pbc), ChargedNep(mode, degree=4 if pbc else 3)
    random, step = np.random.default_rng(mode), 1e-5
    move, strain = random.normal(size=(6, 3)), random.normal(size=(3, 3))

    def energy_at(distance, stretch):
        there, deformation = atoms.copy(), np.eye(3) + stretch * strain
        there.positions = (there.positions + distance * move) @ deformation
        there.cell = there.cell @ deformation
        return model.energy(there)

    work = (energy_at(-step, 0) - energy_at(step, 0)) / (2 * step)
    virial = (energy_at(0, -step) - energy_at(0, step)) / (2 * step)
    assert model.charges(atoms).std() > 0.2
    for keys, limit in [
        ({"device": "cpu"}, 1e-5),
        ({"device": "sim"}, 1e-5),
        ({"device": "cpu", "precision": "mixed"}, 3e-3),
    ]:
        found = evaluate(atoms, model, atom_stress=True, **keys)
        assert found["energy"] == pytest.approx(model.energy(atoms), abs=limit / 10)
        assert found["charges"] == pytest.approx(model.charges(atoms), abs=limit / 1000)
        assert found["forces"] @ move.ravel() == pytest.approx(work, abs=limit)
        assert found["virial"] @ strain.ravel() == pytest.approx(virial, abs=limit)
        shares = found["atom_stress"].reshape(-1, 9).sum(axis=0)
        assert -shares == pytest.approx(found["virial"], abs=limit / 10)


def test_crowded_atoms_whose_channels_are_not_kept():
    model = ChargedNep(1)
    model.cutoffs = (6.0, 2.6)
    corners = np.indices((3, 3, 2)).reshape(3, -1).T
    atoms = Atoms(
        "OH" * 9, 1.3 * corners + np.random.default_rng(1).uniform(0, 0.2, (18, 3)).round(3)
    )
    found = evaluate(atoms, model, device="cpu")
    assert found["energy"] == pytest.approx(model.energy(atoms), abs=1e-7)
    assert found["forces"] == pytest.approx(
        evaluate(atoms, model, device="sim")["forces"], abs=1e-7
    )


def test_born_charges_follow_the_formula_and_replace_stale_ones():
    atoms, model = molecules(), ChargedNep(1)
    atoms.set_initial_charges(np.arange(6))
    atoms.new_array("born_charges", np.ones((6, 9)))
    found = evaluate(atoms, model)
    assert found["born_charges"] == pytest.approx(model.born_charges(atoms).ravel(), abs=1e-6)
    header = Path("eval.xyz").read_text().splitlines()[1]
    assert header.count("charge") == 2


def test_relax_writes_the_charges_of_its_result():
    atoms, model = molecules(), ChargedNep(1)
    atoms.set_initial_charges(np.arange(6))
    keys = keys_for(atoms, model) | {"potential": ["model.txt", LJ]}
    verlitz("relax", **keys, fmax=0.1, precision="double")
    relaxed = ase.io.read("relax.xyz")
    assert abs(model.charges(relaxed) - model.charges(atoms)).max() > 0.01
    assert relaxed.get_charges() == pytest.approx(model.charges(relaxed), abs=1e-7)
    assert not relaxed.has("initial_charges")


def test_a_polarizability_is_recognised_without_its_tag():
    model = PolarizabilityNep()
    model.kind = "nep4"
    expected = model.tensor(molecules()).ravel()
    assert evaluate(molecules(), model)["polarizability"] == pytest.approx(expected, abs=1e-6)
    assert "predicts the polarizability" in refusal("md", **keys_for(molecules(), model), steps=1)


def test_a_slab_is_the_limit_of_its_thick_periodic_cells():
    slab, model = molecules(True), ChargedNep(1)
    slab.cell[2] = [0, 0, 30]
    slab.cell[1, 2] = 0
    dipole = model.charges(slab) @ slab.positions[:, 2]
    expected = model.energy(slab) + 2 * np.pi * 14.399645 * dipole**2 / slab.get_volume()
    slab.pbc[2] = False
    assert evaluate(slab, model)["energy"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("model", [DipoleNep(), PolarizabilityNep()], ids=lambda m: m.kind)
def test_tensors_follow_the_formulas(model):
    name = model.kind.removeprefix("nep4_")
    found = evaluate(molecules(), model)
    assert found[name] == pytest.approx(model.tensor(molecules()).ravel(), abs=1e-6)
    assert not {"energy", "forces"} & set(found)
    cell = evaluate(molecules(True), model)[name]
    assert evaluate(molecules(True).repeat((2, 1, 3)), model)[name] == pytest.approx(6 * cell)
    keys = keys_for(molecules(), model)
    assert f"predicts the {name}" in refusal("md", **keys, steps=1)
    assert "only by itself" in refusal("eval", **keys | {"potential": ["model.txt", "gupta"]})
    assert "gives no forces" in refusal("eval", **keys, atom_stress=True)


@pytest.mark.parametrize("model", [ChargedNep(1), PolarizabilityNep()], ids=lambda m: m.kind)
def test_ranks_do_not_change_a_bit_of_a_cluster(model):
    atoms = molecules(True).repeat((3, 2, 1))
    atoms.pbc = False
    keys = keys_for(atoms, model)
    verlitz("eval", **keys, output="one")
    verlitz("eval", **keys, output="three", ranks=3)
    assert Path("one.xyz").read_text() == Path("three.xyz").read_text()


@pytest.mark.parametrize("device", ["cpu", "sim"])
def test_dynamics_conserves_energy_and_momentum(device):
    keys = keys_for(molecules(True), ChargedNep(1)) | {"potential": ["model.txt", LJ]}
    run = {"ensemble": "nve", "temperature": 3000, "timestep": 0.05, "steps": 100, "seed": 1}
    verlitz("md", **keys, **run, skin=0.1, thermo_every=10, device=device)
    kinetic, potential = (thermo("md")[f"{kind}_energy"] for kind in ("kinetic", "potential"))
    assert np.ptp(kinetic + potential) < 2e-3 * np.ptp(potential)
    assert abs(ase.io.read("md.final.xyz").get_momenta().sum(axis=0)).max() < 1e-6


def test_a_run_under_pressure_resumes_bit_for_bit_on_other_ranks():
    keys = keys_for(molecules(True).repeat(2), ChargedNep(1)) | {"potential": ["model.txt", LJ]}
    run = {"ensemble": "npt", "temperature": 600, "timestep": 0.1, "seed": 1, "device": "cpu"}
    verlitz("md", **keys, **run, steps=40, output="whole")
    verlitz("md", **keys, **run, steps=20, output="parts")
    del keys["overwrite"]
    verlitz("md", **keys, **run, steps=40, output="parts", resume=True, ranks=3)
    assert Path("whole.final.xyz").read_text() == Path("parts.final.xyz").read_text()


def test_what_cannot_be_right_is_refused():
    keys = keys_for(molecules(True), ChargedNep(2))
    run = {"ensemble": "nve", "temperature": 300, "steps": 1}
    assert "whose charges carry energy" in refusal("md", **keys, **run, heat_current=True)
    fixed = {"kind": "coulomb", "method": "dsf", "cutoff": 5}
    assert "count twice" in refusal("eval", **keys | {"potential": ["model.txt", fixed]})
    part = {"file": "model.txt", "elements": ["O"]}
    assert "predicts charges" in refusal("eval", **keys | {"potential": [part, LJ]})
    wire = keys_for(molecules([True, False, False]), ChargedNep(2))
    assert "a NEP with charges" in refusal("eval", **wire)


@pytest.mark.parametrize("name", CASES)
def test_published_models_agree_with_nep_cpu(name):
    model = SHARED / "charges" / "models" / read_xyz(CASES[name]).info["model"]
    verlitz("eval", structure=CASES[name], potential=model)
    expected, found = numbers_of(CASES[name]), numbers_of()
    atoms = len(expected["pos"]) // 3
    limits = {"energy": 2e-5 * atoms, "virial": 2e-4 * atoms, "forces": 5e-4}
    for key in expected.keys() - {"species"}:
        assert found[key] == pytest.approx(expected[key], abs=limits.get(key, 1e-4)), key
