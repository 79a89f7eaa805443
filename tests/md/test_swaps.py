"""Monte Carlo swaps: their ensembles, their energies, and the files that follow the species."""

import itertools

import ase.io
import MDAnalysis
import numpy as np
import pytest
import znh5md
from ase import Atoms, units
from ase.build import bulk
from ase.constraints import FixAtoms
from ase.data import atomic_masses, atomic_numbers
from ase.neighborlist import neighbor_list
from classical_models import SmoothEam, lj_energies
from harness import DATA, devices, refusal, verlitz
from results import everything, frames, thermo
from scipy.stats import chisquare

EXAMPLES = DATA / "conformance"
GUPTA = {"kind": "gupta", "cutoff": 4.5}
EVERY_STEP = {"thermo_every": 1, "trajectory_every": 1}


def md(potential=GUPTA, structure="start.xyz", output="run", seed=1, **keys):
    keys = {"temperature": 700, "overwrite": "resume" not in keys, **keys}
    return verlitz("md", structure=structure, potential=potential, output=output, seed=seed, **keys)


def lattice(elements, spacing=2.8, cells=(3, 3, 3), periodic=True, kind="sc"):
    rng = np.random.default_rng(1)
    atoms = bulk("H", kind, a=spacing, cubic=True).repeat(cells)
    atoms.symbols = rng.permutation(np.resize(elements, len(atoms)))
    atoms.positions += rng.normal(0, 0.04, atoms.positions.shape)
    atoms.pbc = periodic
    ase.io.write("start.xyz", atoms)
    return ase.io.read("start.xyz")


def with_numbers(atoms, numbers):
    return Atoms(numbers, atoms.positions, cell=atoms.cell, pbc=atoms.pbc)


def assert_samples(states, exponents):
    """The frames after the first few are independent draws with the weights exp(exponents)."""
    index = {state: n for n, state in enumerate(states)}
    seen = np.bincount([index[tuple(row)] for row in frames("species")[5:]], minlength=len(states))
    weights = np.exp(exponents - np.max(exponents))
    expected = seen.sum() * weights / weights.sum()
    assert chisquare(seen).pvalue < 1e-30  # the weights matter
    rare = expected < 5
    bins = [np.append(x[~rare], x[rare].sum()) if rare.any() else x for x in (seen, expected)]
    assert chisquare(*bins).pvalue > 1e-3


@pytest.mark.parametrize("ensemble", ["canonical", "semi-grand", "constrained"])
def test_a_cluster_has_the_weights_of_exact_enumeration(ensemble):
    model = SmoothEam(("Cu", "Ni", "Ag"), "fs")
    potential = model.write("model.eam.fs")
    three = ensemble == "canonical"
    atoms = lattice(
        ["Cu", "Cu", "Ni", "Cu", "Ni", "Ag"] if three else ["Cu"], 2.5, (3, 2, 1), False
    )
    states = sorted(
        set(itertools.permutations(atoms.numbers))
        if three
        else itertools.product([28, 29], repeat=6)
    )
    energies = np.array([model.energies(with_numbers(atoms, state)).sum() for state in states])
    nickel = np.sum(np.array(states) == 28, axis=1)
    swaps = {"every": 1, "trials": 150, "alone": True}
    if not three:
        mu = float(np.polyfit(nickel, energies, 1)[0])
        swaps["chemical_potentials"] = {"Cu": 0.25, "Ni": 0.25 + mu}
        energies -= mu * nickel
    kt = float(np.std(energies))
    exponents = -energies / kt
    if ensemble == "constrained":
        swaps |= {"concentrations": {"Ni": 0.3}, "kappa": 3}
        exponents -= 3 * (nickel - 6 * 0.3) ** 2 / 6
    md(potential, swaps=swaps, temperature=kt / units.kB, steps=3000, **EVERY_STEP)
    assert_samples(states, exponents)
    assert np.all(frames("position") == atoms.positions)


def test_a_cell_thinner_than_the_cutoff_has_the_exact_weights():
    atoms = lattice(["Ar"], 3.9, (5, 1, 1))
    epsilon, sigma = {"Ar": 0.01, "Kr": 0.03}, {"Ar": 3.4, "Kr": 3.65}
    states = list(itertools.product([18, 36], repeat=5))

    def bond(a, b):
        return (epsilon[a] * epsilon[b]) ** 0.5, (sigma[a] + sigma[b]) / 2, 8.5

    energies = np.array([lj_energies(with_numbers(atoms, state), bond).sum() for state in states])
    krypton = np.sum(np.array(states) == 36, axis=1)
    mu = float(np.polyfit(krypton, energies, 1)[0])
    kt = float(np.std(energies - mu * krypton))
    swaps = {"every": 1, "trials": 101, "alone": True, "chemical_potentials": {"Ar": 0, "Kr": mu}}
    potential = {"kind": "lj", "epsilon": epsilon, "sigma": sigma, "cutoff": 8.5}
    md(potential, swaps=swaps, temperature=kt / units.kB, steps=2000, **EVERY_STEP)
    assert_samples(states, -(energies - mu * krypton) / kt)


def example(name):
    """The potential of a conformance test, as a run file. Writes a structure for it."""
    text = (EXAMPLES / f"{name}.yaml").read_text()
    potential, rest = text.split("\nelements: [")
    elements, spacing = rest.split("]")[0].split(", "), float(rest.split("spacing:")[1].split()[0])
    for file in ("smooth.eam.fs", "random.", "../"):
        potential = potential.replace(f" {file}", f" {EXAMPLES}/{file}")
    with open("run.yaml", "w") as file:
        file.write(potential + "\n")
    lattice(elements, spacing, (4, 3, 2), "periodic: false" not in text)
    return elements


def assert_trials_have_the_energies_of_the_engine(tolerance):
    """The conserved energy is the engine's, less the sum of what the accepted trials found."""
    rows = thermo()
    assert np.ptp(rows["potential_energy"]) > 1000 * tolerance
    assert np.ptp(rows["conserved_energy"]) < tolerance


ONE_ELEMENT = {"spherical", "lj-tail", "morse", "table"}
FIXED_CHARGES = {"coulomb-direct", "lj-ions", "sum-charged-metals", "pme-buckingham", "pme-lj"}


@pytest.mark.parametrize(
    "name", sorted({path.stem for path in EXAMPLES.glob("*.yaml")} - ONE_ELEMENT - {"sevennet"})
)
def test_each_potential(name):
    elements = example(name)
    swaps = {"every": 1, "trials": 6, "alone": True}
    stages = [{"steps": 2}]
    if name not in FIXED_CHARGES:
        potentials = dict.fromkeys(elements, 0)
        stages.append({"steps": 2, "swaps": {**swaps, "chemical_potentials": potentials}})
    keys = {"temperature": 20000, "precision": "double", "seed": 1, "output": "run", **EVERY_STEP}
    verlitz("md", "run.yaml", structure="start.xyz", swaps=swaps, stages=stages, **keys)
    assert_trials_have_the_energies_of_the_engine(1e-7)


def test_the_tail_correction_follows_the_composition():
    lattice(["Ar"], 3.9)
    potential = {"kind": "lj", "epsilon": {"Ar": 0.01, "Kr": 0.02}, "sigma": 3.4, "cutoff": 5}
    swaps = {"every": 1, "trials": 9, "alone": True, "chemical_potentials": {"Ar": 0, "Kr": 0}}
    md({**potential, "tail": True}, swaps=swaps, steps=5, precision="double", **EVERY_STEP)
    assert_trials_have_the_energies_of_the_engine(1e-7)
    assert np.all(thermo()["Kr.atoms"] == np.sum(frames("species") == 36, axis=1))


def test_ranks_and_restarts_give_the_serial_chain():
    lattice(["Ag", "Cu"], 3.9, (12, 5, 4), kind="fcc")
    swaps = {"every": 3, "trials": 400}
    changes = {**swaps, "chemical_potentials": {"Ag": 0, "Cu": -0.5, "Au": -0.9}}
    stages = [
        {"steps": 6, "ensemble": "npt"},
        {"steps": 6, "swaps": changes},
        {"steps": 6, "swaps": {**changes, "concentrations": {"Au": 0.1}, "kappa": 50}},
        {"steps": 3, "swaps": False},
    ]
    keys = {"swaps": swaps, "stages": stages, "groups": {"low": {"z": [-1, 5]}}, **EVERY_STEP}
    md(**keys)
    md(**keys, output="parts", steps=8, ranks=3)
    md(**keys, output="parts", resume=True, ranks=2)
    assert everything("run") == everything("parts")
    changed = np.any(np.diff(frames("species"), axis=0), axis=1)
    assert list(np.flatnonzero(changed) + 1) == [3, 6, 9, 12, 15, 18]
    assert "swaps" in refusal(
        "md", potential=GUPTA, output="run", resume=True, temperature=700, **keys | {"swaps": True}
    )


@pytest.mark.parametrize("device", devices())
def test_a_device_follows_the_changes(device):
    lattice(["Ag"], cells=(3, 3, 2))
    swaps = {"every": 2, "trials": 20, "chemical_potentials": {"Ag": 0, "Au": -0.8}}
    keys = {"swaps": swaps, "steps": 6, "replicas": 2, **EVERY_STEP}
    md(**keys, device=device)
    md(**keys, device="cpu", output="cpu")
    for replica in range(2):
        ours, expected = f"run.{replica}", f"cpu.{replica}"
        assert np.all(frames("species", ours) == frames("species", expected))
        assert set(frames("species", ours)[-1]) == {47, 79}
        for column in ("potential_energy", "kinetic_energy"):
            assert thermo(ours)[column] == pytest.approx(thermo(expected)[column], abs=1e-3)


@pytest.mark.parametrize("device", devices())
def test_replicas_on_a_device_may_end_up_with_different_elements(device):
    lattice(["Ag"], 2.6, (2, 1, 1), False)
    swaps = {"every": 1, "trials": 1, "chemical_potentials": {"Ag": 0, "Cu": 0}}
    stages = [{"steps": 3, "swaps": swaps}, {"steps": 2, "swaps": False}]
    keys = {"stages": stages, "replicas": 6, "temperature": 9000, **EVERY_STEP}
    md(**keys, device=device)
    md(**keys, device="cpu", output="cpu")
    assert len({frozenset(frames("species", f"run.{r}")[-1]) for r in range(6)}) > 1
    for r in range(6):
        expected = thermo(f"cpu.{r}")["potential_energy"]
        assert thermo(f"run.{r}")["potential_energy"] == pytest.approx(expected, abs=1e-4)


def test_masses_change_neither_the_weights_nor_the_momenta():
    """Atoms that differ only in mass are an ideal mixture, with the energy of a pure cluster."""
    lattice(["Ne"], 3.8, (2, 2, 2), False)
    potential = {"kind": "lj", "epsilon": 0.5, "sigma": 3.4, "cutoff": 12}
    swaps = {"every": 5, "trials": 8, "chemical_potentials": {"Ne": 0, "Xe": 0.03}}
    stages = [{"relax": {"fmax": 1e-4}}, {"steps": 1000}, {"steps": 20000}]
    keys = {"ensemble": "nvt", "temperature": 300, "timestep": 3, "coupling_time": 100}
    md(potential, swaps=swaps, stages=stages, thermo_every=10, **keys)
    rows = {name: column[100:] for name, column in thermo().items()}
    share = 1 / (1 + np.exp(-0.03 / (units.kB * 300)))
    assert rows["Xe.atoms"].mean() / 8 == pytest.approx(share, abs=0.015)
    assert rows["temperature"].mean() == pytest.approx(300, rel=0.04)
    momenta = atomic_masses[frames("species")][..., None] * frames("velocity")
    limit = 1e-3 * np.abs(momenta).mean()  # ASE's masses differ in their last digits
    assert np.abs(momenta.sum(axis=1)).max() < limit
    assert np.abs(np.cross(frames("position"), momenta).sum(axis=1)).max() < 10 * limit


def test_elements_and_group_limit_the_swaps_and_frames_carry_masses():
    atoms = lattice(["Ag", "Cu", "Au"])
    mass_of = np.zeros(80)
    mass_of[[29, 47, 79]] = 65, 109, 190
    atoms.set_masses(mass_of[atoms.numbers])
    atoms.set_initial_charges(atoms.numbers / 100)
    ase.io.write("start.xyz", atoms)
    swaps = {"every": 1, "trials": 10, "elements": ["Ag", "Cu"], "group": "low"}
    keys = {"groups": {"low": {"z": [-1, 4]}}, "fixed": "0-8", "temperature": 5000}
    md(swaps=swaps, steps=12, **keys, **EVERY_STEP)
    species = frames("species")
    changes = np.any(species != atoms.numbers, axis=0)
    assert np.all(changes == (atoms.positions[:, 2] < 4) & (atoms.numbers != 79))
    assert np.all(np.sort(species, axis=1) == np.sort(atoms.numbers))
    verlitz("export", input="run.h5md", output="all.xyz")
    for images in (ase.io.read("all.xyz", ":"), znh5md.IO("run.h5md")[:]):
        assert np.all([image.numbers for image in images] == species)
    for image in ase.io.read("all.xyz", ":"):
        assert np.all(image.get_masses() == mass_of[image.numbers])
    assert np.all(frames("charge") == species / 100)
    assert len(list(MDAnalysis.Universe("run.final.xyz", "run.h5md").trajectory)) == 13


def test_monte_carlo_alone_shows_its_temperature_and_leaves_the_mask():
    atoms = lattice(["Ag", "Cu"])
    atoms.set_constraint(FixAtoms([3]))
    ase.io.write("start.xyz", atoms)
    md(swaps={"alone": True}, ensemble="nvt", temperature=[900, 500], steps=4, **EVERY_STEP)
    assert list(thermo()["temperature"]) == [900, 800, 700, 600, 500]
    for file in ("run.final.xyz", "run.h5md"):
        assert "78 degrees" in md(structure=file, ensemble="langevin", steps=0, output="on").stdout


def table(kind, input="run.h5md", **keys):
    verlitz("analyze", input=input, kind=kind, output="table", overwrite=True, **keys)
    return np.atleast_1d(np.genfromtxt("table.txt", names=True))


def test_the_analyses_follow_the_species():
    atoms = lattice(["Ag"], 4.0, kind="fcc")
    swaps = {"every": 1, "trials": 60, "alone": True, "chemical_potentials": {"Ag": 0, "Au": -0.8}}
    md(swaps=swaps, steps=4, temperature=3000, **EVERY_STEP)
    i, j = neighbor_list("ij", atoms, 3.4)
    silver, gold = (frames("species") == atomic_numbers[name] for name in ("Ag", "Au"))
    bonds = np.sum(silver[:, i] & gold[:, j], axis=1)
    order = 1 - bonds[1:] / silver[1:, i].sum(axis=1) / gold[1:].mean(axis=1)
    found = table("warren-cowley", ranks=2)["alpha_Ag_Au"]
    assert np.isnan(found[0]) and found[1:] == pytest.approx(order, abs=1e-9)
    verlitz("plot", input="table.txt", output="order.svg")
    assert table("rdf", cutoff=3.4)["n_Ag_Au"][-1] == pytest.approx(bonds.sum() / silver.sum())
    assert table("coordination")["mean_Au"][1:] == pytest.approx(12)
    verlitz("export", input="run.h5md", output="all.xyz")
    assert table("warren-cowley", "all.xyz", frames=1)["alpha_Ag_Au"] == pytest.approx(order)
    assert "Au, which the first" in refusal("analyze", input="all.xyz", kind="rdf")
    assert "swaps" in refusal("analyze", input="run.h5md", kind="msd")
    assert "needs a surface" in refusal("analyze", input="run.h5md", kind="composition")
    verlitz("plot", input="run.h5md", output="run.svg")
    with open("run.svg") as file:
        picture = file.read()
    assert "Composition" in picture and "swap acceptance" in picture


def test_the_order_of_known_crystals():
    atoms = bulk("Cu", a=3.75, cubic=True)
    atoms[0].symbol = "Au"
    ase.io.write("l12.xyz", atoms.repeat(2))
    row = table("warren-cowley", "l12.xyz")[0]
    assert (row["alpha_Au_Cu"], row["alpha_Cu_Au"]) == pytest.approx((-1 / 3, -1 / 3))


def test_composition_by_depth():
    slab = bulk("Cu", "sc", a=2.6).repeat((2, 2, 4))
    slab.symbols[slab.positions[:, 2] > 7] = "Ag"
    slab[0].symbol = "Ag"
    slab.cell[2, 2] = 30
    slab.positions[:, 2] -= 4  # across the cell's face
    slab.wrap()
    ase.io.write("slab.xyz", slab)
    rows = table("composition", "slab.xyz")
    assert rows["depth"] == pytest.approx([0, 2.6, 5.2, 7.8])
    assert rows["share_Ag"] == pytest.approx([1, 0, 0, 0.25])
    ball = bulk("Cu", "sc", a=2.6).repeat(3)
    ball.pbc = False
    ball[13].symbol = "Ag"
    ase.io.write("ball.xyz", ball)
    rows = table("composition", "ball.xyz")
    assert rows["depth"] == pytest.approx(2.6 * (3**0.5 - np.sqrt([3, 2, 1, 0])))
    assert list(rows["atoms"]) == [8, 12, 6, 1] and list(rows["share_Ag"]) == [0, 0, 0, 1]
    verlitz("plot", input="table.txt", output="depth.svg")


BOTH = {"chemical_potentials": {"Ag": 0, "Cu": 0}}
IONS = {"kind": "coulomb", "method": "dsf", "cutoff": 5, "charges": {"Ag": 1, "Cu": -1}}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"structure": {"shape": "fcc", "element": "Cu", "cells": 2}}, "only one element"),
        ({"temperature": None}, "need a 'temperature'"),
        ({"swaps": 5}, "expected false, or a map"),
        ({"swaps": {"trails": 5}}, "trials"),
        ({"swaps": {"elements": ["Cu"]}}, "at least two elements"),
        ({"swaps": {"elements": ["Cu", "Au"]}, "ranks": 2}, "has no Au"),
        ({"swaps": {"group": "top"}}, "not among the 'groups'"),
        ({"swaps": {"chemical_potentials": {"Cu": 0, "Xx": 0}}}, "'Xx' is no element"),
        ({"swaps": {"chemical_potentials": {"Cu": 0, "O": 0}}}, "O is an element that"),
        ({"swaps": {"chemical_potentials": {"Au": 0, "Pt": 0}}}, "none of these elements"),
        ({"swaps": {"concentrations": {"Cu": 0.5}, "kappa": 9}}, "needs 'chemical_potentials'"),
        ({"swaps": {**BOTH, "kappa": 9}}, "need each other"),
        ({"swaps": {**BOTH, "kappa": 9, "concentrations": {"Cu": 0.2, "Ag": 0.2}}}, "add up to"),
        ({"swaps": BOTH, "potential": [GUPTA, IONS]}, "total charge"),
        ({"swaps": {"alone": True}, "ensemble": "npt"}, "no barostat"),
        ({"conductivity": "green-kubo", "correlation_time": 10, "steps": 1000}, "heat current"),
    ],
)
def test_refusals(keys, cause):
    lattice(["Ag", "Cu"])
    usual = {"structure": "start.xyz", "potential": GUPTA, "temperature": 500, "swaps": True}
    keys = {key: value for key, value in {**usual, "steps": 10, **keys}.items() if value}
    message = refusal("md", **keys)
    assert "swaps" in message and cause in message
