"""Sums of terms, against LAMMPS's hybrid/overlay and against their parts."""

from pathlib import Path

import ase.io
import h5py
import lammps
import numpy as np
import pytest
from classical_models import IONS, LAMMPS_TABLES, SmoothEam, alloy, salt, write
from harness import DATA, devices, refusal, verlitz

GAS = {"kind": "lj", "epsilon": {"Cu": 0.4, "Ar": 0.01}, "sigma": 2.3, "cutoff": 7}
NEP = DATA / "nep" / "models" / "synthetic_nep3.txt"


def evaluate(atoms, potential, **keys):
    keys = {"precision": "double", "device": "cpu", "overwrite": True} | keys
    verlitz("eval", structure=write("in.xyz", [atoms]), potential=potential, **keys)
    return ase.io.read("eval.xyz")


def overlays():
    """The structure, its types, LAMMPS's styles and coefficients, and our terms."""
    copper, nickel = LAMMPS_TABLES / "Cu_u3.eam", LAMMPS_TABLES / "Ni_u3.eam"
    both = LAMMPS_TABLES / "CuNi.eam.alloy"
    cross = {"kind": "lj", "cutoff": 6, "pairs": {"Cu-Ni": {"epsilon": 0.3, "sigma": 2.3}}}
    charged = alloy(["Cu", "Ni"], 3.6, 3)
    charged.set_initial_charges(np.where(charged.symbols == "Cu", 0.1, -0.1))
    yield (
        alloy(["Cu", "Cu", "Ar"], 3.7, 3),
        ["Cu", "Ar"],
        ["eam lj/cut 7", f"1 1 eam {copper}", f"1 2 lj/cut {0.004**0.5} 2.3", "2 2 lj/cut .01 2.3"],
        [copper, GAS | {"exclude": ["Cu-Cu"]}],
    )
    yield (
        alloy(["Cu", "Ni"], 3.6, 3),
        ["Cu", "Ni"],
        [
            "eam/alloy eam lj/cut 6",
            f"* * eam/alloy {both} Cu NULL",
            f"2 2 eam {nickel}",
            "1 2 lj/cut 0.3 2.3",
        ],
        [{"file": both, "elements": ["Cu"]}, nickel, cross],
    )
    silicon = LAMMPS_TABLES / "Si.tersoff"
    yield (
        alloy(["Si", "Si", "Si", "Ar"], 3.9, 3),
        ["Si", "Ar"],
        ["tersoff lj/cut 7", f"* * tersoff {silicon} Si NULL", "* 2 lj/cut 0.01 2.5"],
        [silicon, {"kind": "lj", "epsilon": 0.01, "sigma": 2.5, "cutoff": 7, "exclude": "Si-Si"}],
    )
    yield (
        charged,
        ["Cu", "Ni"],
        [
            "eam/alloy zbl 2 3 coul/dsf 0.25 9",
            f"* * eam/alloy {both} Cu Ni",
            *("1 1 zbl 29 29", "1 2 zbl 29 28", "2 2 zbl 28 28"),
            "* * coul/dsf",
        ],
        [
            both,
            {"kind": "zbl", "inner": 2, "cutoff": 3},
            {"kind": "coulomb", "method": "dsf", "cutoff": 9, "damping": 0.25},
        ],
    )


@pytest.mark.skipif(
    not lammps.PROGRAM or not LAMMPS_TABLES.is_dir(), reason="needs lammps and lammps-data"
)
def test_sums_agree_with_hybrid_overlay():
    cases = list(overlays())
    jobs = [
        (atoms, types, "pair_style hybrid/overlay " + "\npair_coeff ".join(lines))
        for atoms, types, lines, _ in cases
    ]
    for (atoms, _, _, terms), (energies, forces) in zip(cases, lammps.evaluate(jobs), strict=True):
        result = evaluate(atoms, terms, ranks=2)
        assert result.get_potential_energy() == pytest.approx(energies.sum(), abs=1e-6 * len(atoms))
        if "Si" not in atoms.symbols:  # LAMMPS shares a Tersoff bond's energy between its two atoms
            assert result.get_potential_energies() == pytest.approx(energies, abs=1e-6)
        assert result.get_forces() == pytest.approx(forces, abs=1e-6)


def test_a_limited_term_is_that_term_on_its_atoms_alone():
    atoms = alloy(["Cu", "Au", "Ar"], 4.0)
    gas = {"kind": "lj", "epsilon": 0.02, "sigma": 2.5, "cutoff": 6, "tail": True}
    whole = evaluate(atoms, [{"file": NEP, "elements": "Au"}, gas], atom_stress=True)
    gold = atoms.symbols == "Au"
    parts = evaluate(atoms[gold], NEP, atom_stress=True), evaluate(atoms, gas, atom_stress=True)
    for read in (
        lambda result: result.get_forces(),
        lambda result: result.get_potential_energies(),
        lambda result: result.arrays["atom_stress"],
    ):
        expected = read(parts[1]).copy()
        expected[gold] += read(parts[0])
        assert read(whole) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("method", ["direct", "dsf"])
def test_coulomb_as_a_term_is_that_of_lennard_jones(method):
    atoms = salt(method == "dsf")
    coulomb = {"kind": "coulomb", "method": method} | ({"cutoff": 6} if method == "dsf" else {})
    apart, joined = evaluate(atoms, [IONS, coulomb]), evaluate(atoms, IONS | {"coulomb": method})
    assert apart.get_forces() == pytest.approx(joined.get_forces(), abs=1e-7)
    assert apart.get_potential_energies() == pytest.approx(joined.get_potential_energies())


def metal_and_gas():
    return [SmoothEam().write("table", 501), GAS | {"exclude": "Cu-Cu", "cutoff": 5.5}]


def run(potential, **keys):
    structure = write("in.xyz", [alloy(["Cu", "Cu", "Cu", "Ar"], 3.7)])
    keys = dict(temperature=900, timestep=4, seed=1, skin=0.2, steps=12, overwrite=True) | keys
    return verlitz("md", structure=structure, potential=potential, **keys)


@pytest.mark.parametrize("device", ["cpu", *devices()])
def test_a_sum_restarts_on_other_ranks_and_only_with_the_same_terms(device):
    metal, gas = metal_and_gas()
    keys = dict(device=device, ensemble="npt", pressure=0)
    run([metal, gas], output="whole", **keys)
    run([metal, gas], steps=5, ranks=2, **keys)
    keys |= dict(resume=True, overwrite=False)
    for other in ([metal, gas | {"exclude": "Ar-Ar"}], [metal, gas, {"kind": "zbl"}]):
        assert "potential" in run(other, status=2, **keys).stderr
    run([metal, gas], **keys)
    assert Path("md.final.xyz").read_text() == Path("whole.final.xyz").read_text()


def test_the_heat_current_of_a_sum_in_replicas_on_any_device():
    currents = {}
    for device in ["cpu", *devices()]:
        run(metal_and_gas(), device=device, precision="double", heat_current=True, replicas=2)
        with h5py.File("md.1.h5md") as file:
            currents[device] = file["thermo/heat_current_x"][:]
        assert np.abs(currents[device]).max() > 1e-4
        assert currents[device] == pytest.approx(currents["cpu"], abs=1e-7)


@pytest.mark.parametrize("device", ["cpu", *devices()])
def test_any_term_tells_of_an_atom_outside_its_range(device):
    def notes(a):
        keys = dict(potential=[{"kind": "zbl"}, SmoothEam().write("table", 501), GAS])
        keys |= dict(structure=write("in.xyz", [alloy(["Cu"], a, 1, 0.01)]), device=device)
        return verlitz("eval", overwrite=True, **keys).stderr.count("beyond the table")

    assert (notes(1.6), notes(3.6)) == (1, 0)


def test_narrow_formats_take_a_sum():
    structure = write("in.xyz", [alloy(["Cu", "Ar"], 3.7)])
    keys = dict(structure=structure, potential=metal_and_gas(), device="cpu")
    lines = verlitz("eval", precision_report=["fixed20", "float64"], **keys).stdout.splitlines()
    fixed, wide = (float(line.split()[-2]) for line in lines if line.startswith(("fix", "float")))
    assert wide < 1e-8 < fixed < 0.1


def test_no_term_is_left_out_in_silence():
    zbl, table = {"kind": "zbl"}, SmoothEam().write("table", 501)
    keys = dict(structure=write("in.xyz", [alloy(["Si"], 3.9, 1)]), overwrite=True)
    for command, more in ("eval", {}), ("md", {"steps": 1}):
        assert "table has none" in verlitz(command, potential=[table, zbl], **keys, **more).stderr
    numbers = " 2.17 2.1 1.8 21 1.2 -0.33 7.05 0.6 4 0 0\n"
    Path("labelled").write_text("".join(f"{x} {x} {x}{numbers}" for x in ("C", "Sn(A)", "Si(D)")))
    Path("nameless").write_text("atom atom atom" + numbers)
    assert "labels: {Si(D): Si}" in refusal("eval", potential=["labelled", zbl], **keys)
    assert "labels: {atom: Si}" in refusal("eval", potential=["nameless", zbl], **keys)
    verlitz("eval", potential=[{"file": "labelled", "elements": "C"}, zbl], **keys)


def test_descriptors_do_not_ignore_excluded_pairs():
    keys = dict(structure=write("in.xyz", [alloy(["Cu"], 3.6, 1)]), descriptors=True)
    assert "descriptors" in refusal("eval", potential={"file": NEP, "exclude": "Cu-Cu"}, **keys)


DSF = {"kind": "coulomb", "method": "dsf", "cutoff": 6, "charges": 0.1}


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ([], "expected a model file"),
        (["gupta", ["gupta"]], "term 2"),
        (["gupta", {"kind": "zbl", "elements": "Cu"}], "is Ar, an element that gupta + zbl lacks"),
        (["gupta", GAS | {"elements": "Ar"}], "no term of gupta + lj acts between Ar and Cu"),
        ([{"file": "gupta", "elements": ["Ar"]}], "gupta lacks Ar"),
        ([{"file": "gupta", "cutoff": 5}], "unknown key 'cutoff'"),
        ([GAS | {"elements": []}], "expected elements such as"),
        ([GAS | {"exclude": ["Cu"]}], "expected pairs of elements"),
        ([GAS | {"coulomb": "dsf"}, DSF], "would count twice"),
        ([GAS, DSF | {"method": "pme"}], "a free cluster takes direct"),
        ([GAS, {"kind": "coulomb", "method": "dsf"}], "needs a 'cutoff'"),
        ([GAS, DSF | {"method": "direct"}], "needs method: pme or dsf"),
        ([GAS, {"kind": "coulomb", "method": "direct"}], "Ar has no charge"),
        ([GAS | {"coulomb": "direct", "charges": 1, "exclude": "Cu-Cu"}], "between all atoms"),
        ([{"kind": "zbl", "inner": 2}], "must lie at least"),
    ],
)
def test_bad_sums(terms, message):
    atoms = alloy(["Cu", "Ar"], 3.7, 1)
    atoms.pbc = False
    assert message in refusal("eval", structure=write("in.xyz", [atoms]), potential=terms)
