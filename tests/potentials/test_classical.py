"""Lennard-Jones, Coulomb, EAM and Gupta against plain references, published values and LAMMPS."""

import gzip
from pathlib import Path

import ase.io
import lammps
import numpy as np
import pytest
from ase.build import bulk
from ase.data import atomic_numbers, reference_states
from classical_models import (
    ARGON,
    EPSILON,
    IONS,
    LAMMPS_TABLES,
    MIXTURE,
    SIGMA,
    SmoothEam,
    alloy,
    direct_coulomb_energies,
    dsf_energies,
    lj_energies,
    salt,
    site_sums,
    write,
)
from harness import SANITIZED, SHARED, devices, instruction_sets, refusal, verlitz

needs_lammps = pytest.mark.skipif(
    not lammps.PROGRAM or not LAMMPS_TABLES.is_dir(), reason="needs lammps and lammps-data"
)


def evaluate_frames(frames, potential, **keys):
    keys = {"precision": "double", "device": "cpu"} | keys
    verlitz("eval", structure=write("in.xyz", frames), potential=potential, overwrite=True, **keys)
    return ase.io.read("eval.xyz", ":")


def evaluate(atoms, potential, **keys):
    return evaluate_frames([atoms], potential, **keys)[0]


def assert_close(result, reference, precision):
    forces = reference.get_forces()
    energy_limit, force_limit = 1e-9, 1e-7
    if precision == "mixed":
        energy_limit, force_limit = 1e-5, 2e-4 + 2e-5 * np.abs(forces).max()
    error = result.get_potential_energy() - reference.get_potential_energy()
    assert abs(error) / len(result) < energy_limit
    assert np.abs(result.get_forces() - forces).max() < force_limit
    virial_error = np.abs(result.info["virial"] - reference.info["virial"]).max()
    assert virial_error / len(result) < force_limit


def check(atoms, potential, energies_of, limit=1e-9):
    """Site energies, on every instruction set. The conformance test checks their derivatives."""
    result = evaluate(atoms, potential)
    assert result.get_potential_energies() == pytest.approx(energies_of(atoms), abs=limit)
    for simd in instruction_sets():
        assert_close(evaluate(atoms, potential, precision="mixed", simd=simd), result, "mixed")


def test_lj_mixture_with_an_explicit_pair_and_shift():
    def bond(a, b):
        if {a, b} == {"Kr", "Ne"}:
            return 0.02, 3.0, 5.5
        return np.sqrt(EPSILON[a] * EPSILON[b]), (SIGMA[a] + SIGMA[b]) / 2, 7.5

    pairs = {"Kr-Ne": {"epsilon": 0.02, "sigma": 3.0, "cutoff": 5.5}}
    potential = MIXTURE | {"pairs": pairs, "shift": "true"}
    check(alloy(list(SIGMA), 5.3), potential, lambda atoms: lj_energies(atoms, bond, shift=True))


def ion_cores(atoms):
    return lj_energies(atoms, lambda a, b: (0.01, 3.0, 6.0))


def test_direct_coulomb():
    potential = IONS | {"coulomb": "direct"}
    check(salt(False), potential, lambda x: ion_cores(x) + direct_coulomb_energies(x), limit=1e-8)


def test_damped_shifted_coulomb():
    potential = IONS | {"coulomb": "dsf", "coulomb_cutoff": 9, "damping": 0.25}
    check(salt(True), potential, lambda x: ion_cores(x) + dsf_energies(x, 9, 0.25))


def test_damped_shifted_coulomb_nears_the_madelung_constant():
    potential = IONS | {"epsilon": 0, "coulomb": "dsf", "coulomb_cutoff": 18}
    result = evaluate(
        bulk("NaCl", "rocksalt", a=5.64), potential | {"charges": {"Na": 1, "Cl": -1}}
    )
    assert -result.get_potential_energy() * 2.82 / 14.399645 == pytest.approx(1.747565, abs=1e-4)


@pytest.mark.parametrize("style", ["charge", "full"])
def test_charges_come_from_lammps_data_and_are_written_back(style):
    atoms, potential = salt(True), IONS | {"coulomb": "dsf"}
    ase.io.write("salt.data", atoms, "lammps-data", atom_style=style, masses=True)
    verlitz("eval", structure="salt.data", potential=potential, output="data", ranks=2)
    result = ase.io.read("data.xyz")
    assert result.get_initial_charges() == pytest.approx(atoms.get_initial_charges())
    assert_close(result, evaluate(atoms, potential), "mixed")


@pytest.mark.parametrize("form", ["setfl", "fs"])
def test_eam_tables(form):
    model = SmoothEam(("Ni", "Cu", "Al"), form)
    atoms = alloy(["Al", "Ni"] if form == "setfl" else model.elements, 3.6)
    check(atoms, model.write("table"), model.energies, limit=1e-8)


def test_gupta_alloy():
    like = {"Cu": (0.0855, 1.224, 10.96, 2.278, 2.556), "Ag": (0.1028, 1.178, 10.928, 3.139, 2.889)}
    like["Co"] = (0.095, 1.488, 11.604, 2.286, 2.5)
    given = {"Co-Co": like["Co"], "Ag-Cu": (0.098, 1.227, 10.7, 2.805, 2.72)}

    def terms(a, b, r):
        x, y = np.array(like[a]), np.array(like[b])
        mixed = [*np.sqrt(x * y)[:2], *(x + y)[2:] / 2]
        strength, xi, p, q, r0 = given.get("-".join(sorted((a, b))), mixed)
        fade = (1 + np.cos(np.pi * np.clip((r * 2.884 / r0 - 6.5) / 0.5, 0, 1))) / 2
        return [k * np.exp(-n * (r / r0 - 1)) * fade for k, n in ((strength, p), (xi, q))]

    def energies(atoms):
        density = site_sums(atoms, 7.1, lambda *pair: terms(*pair)[1] ** 2)
        return site_sums(atoms, 7.1, lambda *pair: terms(*pair)[0]) - np.sqrt(density)

    names = ("a", "xi", "p", "q", "r0")
    pairs = {pair: dict(zip(names, values, strict=True)) for pair, values in given.items()}
    check(alloy(list(like), 3.8), {"kind": "gupta", "pairs": pairs}, energies)


def test_gupta_metals_have_their_measured_cohesion_and_size():
    cohesion = dict(Al=3.34, Ni=4.44, Cu=3.54, Rh=5.75, Pd=3.94, Ag=2.96, Ir=6.93, Pt=5.85, Pb=2.04)
    for metal, result in zip(cohesion, evaluate_frames(map(bulk, cohesion), "gupta"), strict=True):
        assert -result.get_potential_energy() == pytest.approx(cohesion[metal], abs=0.02), metal
        assert abs(result.get_stress()[0]) * 160.2 < 2, metal  # GPa


CASES = sorted(SHARED.glob("classical/cases/*.xyz"))


def potential_of(case):
    if case.info["model"] == "lj":
        return {"kind": "lj"} | {key: case.info[key] for key in ("epsilon", "sigma", "cutoff")}
    if not LAMMPS_TABLES.is_dir():
        pytest.skip("needs lammps-data")
    return LAMMPS_TABLES / case.info["model"]


@pytest.mark.parametrize("precision", ["mixed", "double"])
@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_shared_case(path, precision):
    case = ase.io.read(path)
    for device in ["cpu", *devices()]:
        result = evaluate(case, potential_of(case), precision=precision, device=device)
        assert_close(result, case, precision)


@pytest.mark.skipif(not CASES, reason="needs the shared cases")
@pytest.mark.parametrize(
    "number,energy,virial,tail", [(1, -4351.5, -568.67, -198.49), (4, -16.790, -46.249, -0.54517)]
)
def test_nist_figures(number, energy, virial, tail):
    case = ase.io.read(SHARED / f"classical/cases/lj_nist{number}.xyz")
    plain, corrected = (evaluate(case, potential_of(case) | {"tail": t}) for t in ("no", "yes"))
    assert plain.get_potential_energy() == pytest.approx(energy, rel=3e-5)
    assert np.trace(plain.info["virial"]) == pytest.approx(virial, rel=3e-5)
    difference = corrected.get_potential_energy() - plain.get_potential_energy()
    assert difference == pytest.approx(tail, rel=3e-5)


def test_tail_is_what_a_uniform_fluid_has_beyond_the_cutoff():
    atoms = alloy(["Ar", "Kr", "Kr", "Kr"], 5.5)
    plain, corrected = (evaluate(atoms, MIXTURE | {"tail": t}, ranks=2) for t in ("no", "yes"))
    r = np.geomspace(7.5, 1e4, 200001)
    shares, virial = {}, 0
    for a in ("Ar", "Kr"):
        v = 0
        for b in ("Ar", "Kr"):
            sixth = ((SIGMA[a] + SIGMA[b]) / 2 / r) ** 6
            density = (atoms.symbols == b).sum() / atoms.get_volume()
            v += density * 4 * np.sqrt(EPSILON[a] * EPSILON[b]) * sixth * (sixth - 1)
        shares[a] = 2 * np.pi * np.trapezoid(r**2 * v, r)
        virial -= (
            (atoms.symbols == a).sum() * 2 * np.pi / 3 * np.trapezoid(r**3 * np.gradient(v, r), r)
        )
    gained = corrected.get_potential_energies() - plain.get_potential_energies()
    assert gained == pytest.approx([shares[a] for a in atoms.symbols], rel=1e-6)
    assert corrected.get_potential_energy() == pytest.approx(
        corrected.get_potential_energies().sum()
    )
    assert corrected.info["virial"] - plain.info["virial"] == pytest.approx(
        virial * np.eye(3), rel=1e-6
    )


def assert_agree(results, references, energy_limit=1e-6):
    for result, (energies, forces) in zip(results, references, strict=True):
        # Crushed metals reach 1e11 eV/Å, where doubles themselves are coarser than the limits.
        rounding = 1e-13 * np.abs(energies).max()
        assert np.abs(result.get_potential_energies() - energies).max() < energy_limit + rounding
        assert np.abs(result.get_forces() - forces).max() < 1e-4 + 1e-12 * np.abs(forces).max()


def nearest_distance(element):
    state = reference_states[atomic_numbers[element]] or {}
    factor = {"fcc": 0.5**0.5, "bcc": 0.75**0.5, "hcp": 1}.get(state.get("symmetry"))
    return factor * state["a"] if factor else 2.5


def table_jobs(path):
    """The table's metal stretched, relaxed, and so compressed that densities leave the table."""
    if path.suffix == ".eam":
        elements, commands = [path.name[:2]], f"pair_style eam\npair_coeff 1 1 {path}"
    else:
        elements = path.read_text().splitlines()[3].split()[1:]
        commands = f"pair_style eam/{path.suffix[1:]}\npair_coeff * * {path} {' '.join(elements)}"
    a = 2**0.5 * nearest_distance(elements[0])
    return [(alloy(elements, a * scale), elements, commands) for scale in (1.4, 1, 0.8, 0.65, 0.5)]


@needs_lammps
def test_every_table_of_lammps_agrees_with_it():
    endings = ("*.eam", "*.eam.alloy", "*.eam.fs")
    tables = sorted(path for ending in endings for path in LAMMPS_TABLES.glob(ending))
    assert len(tables) >= 29
    jobs = {path: table_jobs(path) for path in tables[:: 4 if SANITIZED else 1]}
    references = iter(lammps.evaluate([job for own in jobs.values() for job in own]))
    for path, own in jobs.items():
        print(path)
        frames = [atoms for atoms, _, _ in own]
        results = evaluate_frames(frames, path)
        assert_agree(results, [next(references) for _ in own])
        assert_close(evaluate(frames[1], path, precision="mixed"), results[1], "mixed")


@needs_lammps
def test_mixed_funcfl_files_and_mixing_rules_agree_with_lammps():
    files = [LAMMPS_TABLES / name for name in ("Ag_u3.eam", "Cu_smf7.eam", "Ni_u3.eam")]
    coefficients = "\n".join(f"pair_coeff {n} {n} {path}" for n, path in enumerate(files, 1))
    metals, gases = ["Ag", "Cu", "Ni"], list(SIGMA)
    jobs = [(alloy(metals, a), metals, f"pair_style eam\n{coefficients}") for a in (3.8, 2.4)]
    potentials = [{"kind": "eam", "files": files}] * 2
    like = "\n".join(f"pair_coeff {n} {n} {EPSILON[e]} {SIGMA[e]}" for n, e in enumerate(gases, 1))
    for rule in ("geometric", "sixth-power"):
        commands = f"pair_style lj/cut 7.5\npair_modify mix {rule.replace('-', '')}\n{like}"
        jobs.append((alloy(gases, 5.3), gases, commands))
        potentials.append(MIXTURE | {"mixing": rule})
    results = [evaluate(job[0], potential) for job, potential in zip(jobs, potentials, strict=True)]
    assert_agree(results, lammps.evaluate(jobs))


@needs_lammps
def test_damped_shifted_coulomb_agrees_with_lammps():
    commands = "pair_style lj/cut/coul/dsf 0.2 6.0 9.0\npair_coeff * * 0.01 3.0"
    result = evaluate(salt(True), IONS | {"coulomb": "dsf", "coulomb_cutoff": 9})
    # LAMMPS approximates erfc to 1.5e-7, in each of 130 terms of a few eV.
    assert_agree([result], lammps.evaluate([(salt(True), ["Na", "Cl"], commands)]), 1e-5)


def test_a_table_as_users_save_it():
    model = SmoothEam(("Ni", "Cu"), "fs")
    lines = Path(model.write("clean", 50)).read_text().splitlines()
    text = "\r\n".join(lines[:5]) + "\r\n"
    for n, line in enumerate(lines[5:]):
        is_number = " " not in line
        number = f"{float(line):.17E}".replace("E", "D") if is_number else ""
        text += number + ("\t" if n % 7 else " \r\n") if is_number else "\r\n29 63.5\r\n"
    Path("table.gz").write_bytes(gzip.compress(text.rstrip().encode()))
    clean, saved = (evaluate(alloy(["Cu", "Ni"], 3.6), path) for path in ("clean", "table.gz"))
    assert np.array_equal(clean.get_forces(), saved.get_forces())
    assert "Finnis-Sinclair" in verlitz("info", "table.gz").stdout


# Ways in which published tables depart from the plain form. Line 5 names the first element, and
# each table of 50 points has as many lines.
ODD_TABLES = {
    "CR CR LF": lambda x: [line + "\r\r" for line in x],
    "values beyond a table": lambda x: [
        line + " 7 8" * (n in (55, 105, 206, 256, 306)) for n, line in enumerate(x)
    ],
    "exponents with a point": lambda x: [
        *x[:6],
        *(f"{float(v):.17E}.0" for v in x[6:106]),
        *x[106:],
    ],
    "blank lines and comments": lambda x: [
        *x[:3],
        "",
        x[3],
        "# grids",
        *x[4:9],
        x[9] + "#c",
        *x[10:],
    ],
    "text at the end": lambda x: [*x, "Fitted in 2004"],
}


@needs_lammps
def test_odd_tables_agree_with_lammps():
    lines = Path(SmoothEam(("Ni", "Cu")).write("clean", 50)).read_text().splitlines()
    atoms, jobs, results = alloy(["Cu", "Ni"], 3.6), [], []
    for n, change in enumerate(ODD_TABLES.values()):
        Path(f"t{n}").write_bytes("\n".join([*change(lines), ""]).encode())
        jobs.append((atoms, ["Cu", "Ni"], f"pair_style eam/alloy\npair_coeff * * t{n} Cu Ni"))
        results.append(evaluate(atoms, f"t{n}"))
    assert_agree(results, lammps.evaluate(jobs))


def test_labels_of_a_table_stand_for_elements():
    model = SmoothEam(("Ni", "Cu", "Al"), "fs")
    lines = Path(model.write("clean", 50)).read_text().splitlines()
    Path("t").write_text("\n".join([*lines[:3], "3 Cu meta_TWIP Al(D)", *lines[4:]]))
    assert "elements   Cu\nlabels     meta_TWIP Al(D)," in verlitz("info", "t").stdout
    atoms, nickel = alloy(["Cu", "Al"], 3.6), alloy(["Ni"], 3.6)
    mapped = {"kind": "eam", "files": "t", "labels": {"meta_TWIP": "Cu", "Al(D)": "Al"}}
    assert np.array_equal(
        evaluate(atoms, mapped).get_forces(), evaluate(atoms, "clean").get_forces()
    )
    expected = evaluate(nickel, "clean").get_forces()
    assert np.array_equal(evaluate(alloy(["Cu"], 3.6), "t").get_forces(), expected)
    for labels, cause in [({"x": "Cu"}, "no label 'x'"), ({"Cu": "Qq"}, "needs an element")]:
        assert cause in refusal(
            "eval",
            structure=write("in.xyz", [atoms]),
            potential=mapped | {"labels": labels},
            output="refused",
        )


BAD_TABLES = {
    "cut short": ("t", lambda x: x[:-20], "t:337: the file ends"),
    "left over": ("t", lambda x: [*x, "1 2 3"], "t:358: 3 numbers are left over"),
    "number lost": ("t", lambda x: x[:20] + x[21:], "t:106: expected the line with the atomic"),
    "word": ("t", lambda x: [*x[:9], "nan", *x[10:]], "t:10: expected a finite number"),
    "name": ("t", lambda x: [*x[:3], "2 Ni Xx", *x[4:]], "files: t, labels: {Xx: Cu}}"),
    "names": ("t", lambda x: [*x[:3], "3 Ni Cu", *x[4:]], "t:4: expected 3 elements"),
    "units": ("t", lambda x: ["UNITS: real", *x[1:]], "t:1: the tables are in 'real' units"),
    "huge": ("t", lambda x: [*x[:4], "50 1 1e9 0.1 5", *x[5:]], "t:5: a table must have between"),
    "cutoff": ("t", lambda x: [*x[:4], "50 1 50 0.1 30", *x[5:]], "at most 24 Å"),
    "adp": ("t.adp", lambda x: x, "angular-dependent"),
    "cdeam": ("t.cdeam", lambda x: x, "concentration-dependent"),
    "he": ("t.eam.he", lambda x: x, "negative densities"),
}


@pytest.mark.parametrize("name", BAD_TABLES)
def test_bad_table(name):
    path, damage, message = BAD_TABLES[name]
    lines = Path(SmoothEam(("Ni", "Cu")).write(path, 50)).read_text().splitlines()
    Path(path).write_text("\n".join(damage(lines)))
    assert message in refusal("eval", structure=write("in.xyz", [bulk("Cu")]), potential=path)


@pytest.mark.parametrize(
    "keys,periodic,message",
    [
        ({"epsilon": {"Ar": 1}}, True, "atom 0 is Na, an element that lj lacks"),
        ({"epsilon": {"Xx": 1}}, True, "'Xx' is not an element"),
        ({"sigma": {"Na": -1}}, True, "sigma: Na: "),
        ({"sigma": [1, 2]}, True, "a map such as"),
        ({"epsilom": 1}, True, "did you mean 'epsilon'"),
        ({"pairs": {"NaCl": {"sigma": 1}}}, True, "expected two elements"),
        ({"pairs": {"Na-Cl": {"sigma": 1}}}, True, "Na-Cl: the key 'epsilon' is missing"),
        ({"shift": "true", "tail": "true"}, True, "exclude each other"),
        ({"tail": "true"}, False, "periodic along all three axes"),
        ({"charges": {"Na": 1}}, True, "'charges' need coulomb"),
        ({"damping": 0.1}, True, "needs coulomb: dsf"),
        ({"coulomb": "dsf", "charges": {"Na": 1}}, True, "Cl has no charge"),
        ({"coulomb": "direct", "charges": 1}, True, "a periodic cell takes pme or dsf"),
    ],
)
def test_bad_keys(keys, periodic, message):
    atoms = bulk("NaCl", "rocksalt", a=5.64)
    atoms.pbc = periodic
    assert message in refusal("eval", structure=write("in.xyz", [atoms]), potential=ARGON | keys)
