"""`pair_style verlitz` inside LAMMPS, beside `verlitz eval` of the same atoms."""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import ase.io
import h5py
import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk
from ase.data import atomic_masses, atomic_numbers
from harness import DATA, ROOT, SHARED, spell, verlitz
from lammps_plugin import PLUGIN, PREFIX, run
from manual import blocks
from random_nequix import RandomNequix

NEP = DATA / "nep" / "models" / "synthetic_nep3.txt"
MACE = DATA / "equivariant" / "tiny_mace_zbl.vzm"
NEQUIX = DATA / "equivariant" / "tiny_nequix.nqx"
EAM = DATA / "conformance" / "smooth.eam.fs"
FOUNDATION = SHARED / "equivariant" / "models" / "nequix-mp-1.nqx"
METALS, OXIDE = ["Cu", "Au"], ["O", "Si", "Cu"]
LJ = dict(kind="lj", epsilon=0.02, sigma=2.3, cutoff=5.5)
IONS = dict(kind="coulomb", method="dsf", cutoff=5.5, charges=dict(Cu=0.3, Ni=-0.3))
MODELS = {
    "nep": (NEP, METALS),
    "spherical": ("gold", ["Au"]),
    "mace": (MACE, OXIDE),
    "nequix": (NEQUIX, OXIDE),
    "sevennet": (DATA / "equivariant" / "tiny_sevennet.vzm", OXIDE),
    "eam": (EAM, ["Ni", "Cu"]),
    "tersoff": (DATA / "conformance" / "random.tersoff", ["Si", "C"]),
    "morse": (dict(kind="morse", cutoff=5, pairs={"Cu-Cu": dict(d0=0.3, alpha=1, r0=3)}), ["Cu"]),
    "sum": ([EAM, {**LJ, "exclude": ["Cu-Ni"]}, IONS], ["Cu", "Ni"]),
    "sum of layers": ([NEQUIX, {"file": MACE, "elements": ["O", "Cu"]}], OXIDE),
}
BOTH_KINDS = pytest.mark.parametrize("model", ["nep", "mace"])

# Of each system of units: 1 Å, 1 eV, and LAMMPS's pressure of one of its energies per volume.
UNITS = {
    "metal": (1, 1, 1.6021765e6),
    "real": (1, 23.060548, 68568.415),
    "si": (1e-10, 1.6021766e-19, 1),
    "electron": (1.8897261, 0.036749322, 2.94210108e13),
    "nano": (0.1, 160.21766, 1),
}
CENTROID = [[0, 3, 4], [6, 1, 5], [7, 8, 2]]
SYMMETRIC = [[0, 3, 4], [3, 1, 5], [4, 5, 2]]


def crystal(elements, shape=(3, 3, 4), periodic=True):
    """Rattled and randomly occupied, in a triclinic cell."""
    random = np.random.default_rng(1)
    step = 2.6 * np.array([[1, 0, 0], [0.2, 1, 0], [-0.15, 0.1, 1]])
    places = np.indices(shape).reshape(3, -1).T + 0.5
    positions = places @ step + random.uniform(-0.15, 0.15, places.shape)
    symbols = random.permutation(np.resize(elements, len(places)))
    return Atoms(symbols, positions, cell=np.array(shape)[:, None] * step, pbc=periodic)


def read_atoms(atoms, elements, units="metal", before="", bonds=(), types=None):
    """Writes a data file, and returns the commands that read it."""
    length = UNITS[units][0]
    (a, _, _), (xy, b, _), (xz, yz, c) = (atoms.cell.array * length).tolist()
    types = types or [elements.index(symbol) + 1 for symbol in atoms.symbols]
    lines = ["", f"{len(atoms)} atoms", f"{len(elements)} atom types"]
    lines += [f"{len(bonds)} bonds", "1 bond types"] * bool(bonds)
    lines += [f"0 {a} xlo xhi", f"0 {b} ylo yhi", f"0 {c} zlo zhi", f"{xy} {xz} {yz} xy xz yz"]
    lines += ["", "Masses", ""]
    lines += [f"{t} {atomic_masses[atomic_numbers[e]]}" for t, e in enumerate(elements, 1)]
    lines += ["", "Atoms", ""]
    for n, (x, y, z) in enumerate((atoms.positions * length).tolist()):
        lines += [f"{n + 1} {'1 ' * bool(bonds)}{types[n]} {x} {y} {z}"]
    lines += ["", "Bonds", ""] * bool(bonds) + [f"1 1 {i + 1} {j + 1}" for i, j in bonds]
    Path("atoms.data").write_text("\n".join(lines) + "\n")
    boundary = " ".join("p" if periodic else "f" for periodic in atoms.pbc)
    style = "atom_style bond\n" * bool(bonds)
    after = "bond_style zero\nbond_coeff *\n" * bool(bonds)
    style += f"neighbor {2 * length} bin\n"  # the default of si is a millimetre
    return f"units {units}\nboundary {boundary}\n{style}{before}\nread_data atoms.data\n{after}"


def pair(model, elements, keys="precision double"):
    return f'pair_style verlitz {keys}\npair_coeff * * "{spell(model)}" {" ".join(elements)}\n'


def report(steps=0):
    return f"""
compute site all pe/atom
compute six all stress/atom NULL virial
compute nine all centroid/stress/atom NULL virial
compute whole all pressure NULL virial
thermo_style custom step pe vol c_whole[*]
dump out all custom {max(steps, 1)} out.dump id type xu yu zu fx fy fz c_site c_six[*] c_nine[*]
dump_modify out sort id format float %.17g
run {steps}
print "$(pe:%.17g) {" ".join(f"$(c_whole[{c}]*vol:%.17g)" for c in range(1, 7))}" file totals
"""


class Results(NamedTuple):
    energy: float
    forces: np.ndarray
    energies: np.ndarray
    virial: np.ndarray
    atom_virials: np.ndarray


def last_frame(atoms):
    return np.loadtxt(Path("out.dump").read_text().splitlines()[-len(atoms) :], ndmin=2)


def reported(atoms, units="metal"):
    length, energy, pressure = UNITS[units]
    table, totals = last_frame(atoms), np.loadtxt("totals")
    nine = -table[:, 15:][:, CENTROID] / pressure / energy
    six = -table[:, 9:15][:, SYMMETRIC] / pressure / energy
    assert six == pytest.approx((nine + nine.transpose(0, 2, 1)) / 2, abs=1e-10)
    forces, virial = table[:, 5:8] * length / energy, totals[1:][SYMMETRIC,] / pressure / energy
    return Results(totals[0] / energy, forces, table[:, 8] / energy, virial, nine)


def moved_on(atoms, elements):
    """The atoms at the end of LAMMPS's run."""
    table = last_frame(atoms)
    symbols = [elements[int(t) - 1] for t in table[:, 1]]
    return Atoms(symbols, table[:, 2:5], cell=atoms.cell, pbc=atoms.pbc)


def evaluated(atoms, model):
    cell, periodic = " ".join(map(str, atoms.cell.array.flat)), " ".join(map(str, atoms.pbc))
    rows = [f"{a.symbol} {' '.join(map(str, a.position))}\n" for a in atoms]
    head = f'{len(atoms)}\nLattice="{cell}" pbc="{periodic}"\n'
    Path("same.xyz").write_text(head + "".join(rows))
    keys = dict(potential=model, precision="double", atom_stress=True, device="cpu")
    verlitz("eval", structure="same.xyz", overwrite=True, **keys)
    found = ase.io.read("eval.xyz")
    return Results(
        found.get_potential_energy(),
        found.get_forces(),
        found.get_potential_energies(),
        found.info["virial"],
        -found.arrays["atom_stress"].reshape(-1, 3, 3),
    )


def assert_same(found, expected, tolerance=1e-8):
    assert np.abs(expected.atom_virials).max() > 1e-3
    for name, one, other in zip(Results._fields, found, expected, strict=True):
        size = max(1, np.abs(other).max())
        assert one == pytest.approx(other, abs=tolerance * size), name


def refusal(script, ranks=1):
    errors = re.findall(r"^ERROR.*", run(script, ranks, fails=True), re.M)
    assert len(errors) == 1, errors
    return errors[0]


def test_it_brings_no_mpi_or_hdf5_and_exports_one_name():
    assert not re.search("mpi|hdf5", subprocess.check_output(["ldd", PLUGIN], text=True))
    lines = subprocess.check_output(["nm", "-D", PLUGIN], text=True).splitlines()
    assert [line.split()[-1] for line in lines if line[0] != " "] == ["lammpsplugin_init"]
    foreign = re.findall(r" U ((?:MPI_|H5|vz_)\w+)", "\n".join(lines))
    assert sorted(foreign) == ["MPI_Allreduce", "MPI_Bcast"]  # the shim's, from LAMMPS's own MPI


@pytest.mark.parametrize("model", MODELS)
def test_every_kind_of_potential(model):
    model, elements = MODELS[model]
    atoms = crystal(elements)
    run(read_atoms(atoms, elements) + pair(model, elements) + report())
    assert_same(reported(atoms), evaluated(atoms, model))


@BOTH_KINDS
def test_the_default_precision_on_threads(model):
    model, elements = MODELS[model]
    atoms = crystal(elements, (4, 5, 5))
    run(read_atoms(atoms, elements) + pair(model, elements, "threads 3") + report())
    assert_same(reported(atoms), evaluated(atoms, model), 1e-4)


@pytest.mark.parametrize("model", ["nep", "nequix"])
@pytest.mark.parametrize(
    ("shape", "ranks", "before"),
    [
        ((1, 1, 1), 1, ""),
        ((1, 1, 3), 1, "newton off"),
        ((1, 1, 2), 3, ""),  # a rank has no atom, and passes on others' ghosts
        ((3, 3, 4), 4, ""),
        ((3, 3, 4), 2, "newton off"),
        ((3, 3, 4), 3, "comm_style tiled"),
    ],
)
def test_tiny_cells_ranks_and_newton(model, shape, ranks, before):
    model, elements = MODELS[model]
    atoms = crystal(elements, shape)
    run(read_atoms(atoms, elements, before=before) + pair(model, elements) + report(), ranks)
    assert_same(reported(atoms), evaluated(atoms, model))


def test_rows_wider_than_a_message():
    RandomNequix(channels=(72, 24, 8, 2)).write("wide.nqx")
    atoms = crystal(OXIDE, (2, 2, 3))
    run(read_atoms(atoms, OXIDE) + pair("wide.nqx", OXIDE) + report(), 2)
    assert_same(reported(atoms), evaluated(atoms, "wide.nqx"))


@BOTH_KINDS
def test_a_cluster_far_from_the_origin_that_leaves_a_rank_empty(model):
    model, elements = MODELS[model]
    atoms = crystal(elements, periodic=False)
    atoms.cell, atoms.positions = [200, 200, 200], atoms.positions + 123
    run(read_atoms(atoms, elements) + pair(model, elements) + report(), 2)
    assert_same(reported(atoms), evaluated(atoms, model))


@pytest.mark.parametrize("units", ["real", "si", "electron", "nano"])
def test_other_units(units):
    atoms = crystal(METALS)
    run(read_atoms(atoms, METALS, units) + pair(NEP, METALS) + report())
    assert_same(reported(atoms, units), evaluated(atoms, NEP), 3e-6)  # LAMMPS's constants are old


@BOTH_KINDS
@pytest.mark.parametrize("ranks", [1, 2])
def test_dynamics_with_swaps_rebuilds_and_two_types_of_one_element(model, ranks):
    model, elements = MODELS[model]
    atoms, elements = crystal(elements), [*elements, elements[0]]
    types = [elements.index(symbol) + 1 for symbol in atoms.symbols]
    types[types.index(1)] = len(elements)
    script = read_atoms(atoms, elements, types=types) + pair(
        model, elements, "precision double skin 0.1"
    )
    script += "neighbor 0.5 bin\nvelocity all create 1500 1\nfix move all nve\n"
    script += "fix swap all atom/swap 7 3 1 100000 types 1 2\n"
    printed = run(script + report(40), ranks)
    last = moved_on(atoms, elements)
    assert int(re.findall(r"list builds = (\d+)", printed)[0]) > 1
    assert list(last.symbols) != list(atoms.symbols)
    assert_same(reported(atoms), evaluated(last, model))


def test_a_trajectory_is_that_of_md():
    atoms = crystal(["Au"])
    run(read_atoms(atoms, ["Au"]) + pair("gold", ["Au"]) + "fix move all nve\n" + report(200))
    evaluated(atoms, "gold")
    keys = dict(potential="gold", precision="double", timestep=1, steps=200, device="cpu")
    verlitz("md", structure="same.xyz", **keys)
    expected = ase.io.read("md.final.xyz").positions
    assert np.abs(expected - atoms.positions).max() > 0.2
    assert moved_on(atoms, ["Au"]).positions == pytest.approx(expected, abs=1e-5)


def test_a_cell_that_relaxes():
    atoms = crystal(["Au"], (2, 2, 2))
    script = "fix cell all box/relax tri 0 vmax 0.01\nminimize 0 0 30 100\nunfix cell\n"
    script += 'print "$(lx) 0 0 $(xy) $(ly) 0 $(xz) $(yz) $(lz)" file cell\nreset_timestep 0\n'
    run(read_atoms(atoms, ["Au"]) + pair("gold", ["Au"]) + script + report())
    assert np.abs(np.loadtxt("cell") - atoms.cell.array.flat).max() > 0.05
    atoms.cell = np.loadtxt("cell").reshape(3, 3)
    assert_same(reported(atoms), evaluated(moved_on(atoms, ["Au"]), "gold"))


@BOTH_KINDS
def test_atoms_that_come_and_go_and_then_a_barostat(model):
    model, elements = MODELS[model]
    atoms = crystal(elements, (1, 3, 4))
    script = f"""run 0
group gone id 2 7
delete_atoms group gone
run 0
create_atoms 2 single {" ".join(map(str, atoms.positions[6]))} units box
velocity all create 600 1
fix move all npt temp 600 600 0.1 tri 0 0 0.3
{report(30)}print "$(lx) 0 0 $(xy) $(ly) 0 $(xz) $(yz) $(lz)" file cell
"""
    run(read_atoms(atoms, elements) + pair(model, elements) + script, 2)
    del atoms[0]
    assert np.abs(np.loadtxt("cell") - atoms.cell.array.flat).max() > 1e-3
    atoms.cell = np.loadtxt("cell").reshape(3, 3)
    assert_same(reported(atoms), evaluated(moved_on(atoms, elements), model))


def hybrid(model, elements):
    """The model, and Lennard-Jones for one more type."""
    return f"""pair_style hybrid verlitz precision double lj/cut 5.5
pair_coeff * * verlitz {model} {" ".join(elements)} NULL
pair_coeff * {len(elements) + 1} lj/cut 0.02 2.3
"""


def with_argon(model, elements):
    others = [f"{a}-{b}" for n, a in enumerate(elements) for b in elements[n:]]
    return [{"file": model, "elements": elements}, {**LJ, "exclude": others}]


@BOTH_KINDS
@pytest.mark.parametrize(("ranks", "before"), [(1, ""), (2, ""), (2, "newton off")])
def test_hybrid_with_a_null_type(model, ranks, before):
    model, elements = MODELS[model]
    types = [*elements, "Ar"]
    atoms = crystal(types)
    run(read_atoms(atoms, types, before=before) + hybrid(model, elements) + report(), ranks)
    assert_same(reported(atoms), evaluated(atoms, with_argon(model, elements)))


def test_an_overlay_of_two_models_and_a_style_with_a_far_cutoff():
    atoms = crystal(OXIDE, (2, 2, 2))
    script = f"""pair_style hybrid/overlay verlitz precision double verlitz precision double &
    lj/cut 5.5 zero 62
pair_modify neigh/trim no
neigh_modify one 100000 page 1000000
pair_coeff * * verlitz 1 {NEQUIX} O Si Cu
pair_coeff * * verlitz 2 {NEP} NULL NULL Cu
pair_coeff * * lj/cut 0.02 2.3
pair_coeff * * zero
"""
    run(read_atoms(atoms, OXIDE) + script + report())
    assert_same(reported(atoms), evaluated(atoms, [NEQUIX, NEP, LJ]))


def test_an_atom_that_passes_to_another_style():
    types = [*METALS, "Ar"]
    atoms = crystal(types)
    script = read_atoms(atoms, types) + hybrid(NEP, METALS)
    change = "variable new atom 3\nfix change all set 2 0 type 1 type v_new\n" + report(3)
    assert "LAMMPS has kept the old neighbour lists" in refusal(script + change)
    run(script + "run 1\nset type 1 type 3\n" + report(1))
    last = moved_on(atoms, types)
    assert "Cu" not in last.symbols
    assert_same(reported(atoms), evaluated(last, with_argon(NEP, METALS)))


def test_hybrid_scaled():
    atoms = crystal(METALS)
    script = "pair_style hybrid/scaled 0.25 verlitz precision double\n"
    run(read_atoms(atoms, METALS) + script + f"pair_coeff * * verlitz {NEP} Cu Au\n" + report())
    assert_same(reported(atoms), Results(*(0.25 * part for part in evaluated(atoms, NEP))))


@BOTH_KINDS
def test_excluded_pairs_do_not_see_each_other(model):
    model, elements = MODELS[model]
    atoms = crystal(elements)
    script = read_atoms(atoms, elements) + pair(model, elements)
    run(script + "neigh_modify exclude type 1 2\n" + report())
    without = {"file": model, "exclude": ["-".join(elements[:2])]}
    assert_same(reported(atoms), evaluated(atoms, without))


@BOTH_KINDS
def test_an_atom_excluded_from_all_is_absent_as_gcmc_needs(model):
    model, elements = MODELS[model]
    atoms = crystal(elements)
    script = read_atoms(atoms, elements) + pair(model, elements)
    run(script + "group gone id 1\nneigh_modify exclude group gone all\n" + report())
    rest = Results(*(p[1:] if np.shape(p)[:1] == (len(atoms),) else p for p in reported(atoms)))
    assert_same(rest, evaluated(atoms[1:], model))


def test_gcmc_gives_an_ideal_gas_its_density_whatever_a_lone_atoms_energy():
    lone = evaluated(Atoms("Au", cell=[20, 20, 20]), NEP).energy
    thermal, volume, wanted = 8.617343e-5 * 1000, 400**3, 6
    wavelength = 17.458218 / np.sqrt(197 * 1000)  # Å
    potential = lone + thermal * np.log(wanted * wavelength**3 / volume)
    printed = run(f"""units metal
region box block 0 400 0 400 0 400
create_box 1 box
create_atoms 1 random {wanted} 1 NULL
mass 1 197
{pair(NEP, ["Au"])}neighbor 2 nsq
fix exchange all gcmc 1 10 0 1 1 1000 {potential} 0 full_energy
variable count equal atoms
fix mean all ave/time 1 1000 1000 v_count
run 1000
print "mean $(f_mean)"
""")
    assert abs(lone) > 2 * thermal
    assert float(re.findall(r"^mean (\S+)", printed, re.M)[0]) == pytest.approx(wanted, abs=0.6)


def test_special_bonds():
    types = [*METALS, "Ar"]
    atoms = crystal(types)
    cu, au, ar = (list(atoms.symbols).index(symbol) for symbol in types)
    far = "comm_modify cutoff 14\n"
    bonded = read_atoms(atoms, types, bonds=[(cu, ar), (ar, au)]) + far + hybrid(NEP, METALS)
    assert "cannot weight the 1-3 neighbours" in refusal(bonded + "run 0")
    assert "by 0.5" in refusal(bonded + "special_bonds lj 1 0.5 1\nrun 0")
    run(bonded + "special_bonds lj 1 1 1 coul 0 0.5 0\n" + report())  # the lists bear marks
    assert_same(reported(atoms), evaluated(atoms, with_argon(NEP, METALS)))

    other = len(atoms) - 1 - list(atoms.symbols)[::-1].index("Ar")
    script = hybrid(NEP, METALS).replace("0.02", "0")
    run(read_atoms(atoms, types, bonds=[(ar, other)]) + far + script + report())
    assert reported(atoms).energy == pytest.approx(
        evaluated(atoms[atoms.numbers != 18], NEP).energy
    )


def test_restarts():
    types = [*METALS, "Ar"]
    atoms = crystal(types)
    again = "write_restart saved\nclear\nread_restart saved\n"
    first = read_atoms(atoms, types) + hybrid(NEP, METALS) + again
    assert "re-specify" in refusal(first + "run 0")
    run(first + hybrid(NEP, METALS) + report(), 2)
    assert_same(reported(atoms), evaluated(atoms, with_argon(NEP, METALS)))

    atoms = crystal(METALS)
    first = read_atoms(atoms, METALS) + pair(NEP, METALS) + again
    assert "re-specify" in refusal(first + "run 0")
    run(first + pair(NEP, METALS) + report())
    assert_same(reported(atoms), evaluated(atoms, NEP))


def test_rerun_and_a_change_of_model_between_runs():
    atoms = crystal(METALS)
    script = read_atoms(atoms, METALS) + pair("gupta", METALS) + "run 0\n"
    script += f"pair_coeff * * {NEP} Cu Au\nwrite_dump all custom 0.dump id x y z\n"
    script += "displace_atoms all random 0.1 0.1 0.1 1\ndisplace_atoms all move 5 0 0\n"
    script += "reset_timestep 1\nwrite_dump all custom 1.dump id x y z\n"
    run(script + report().replace("run 0", "rerun 0.dump 1.dump dump x y z box no"))
    assert_same(reported(atoms), evaluated(moved_on(atoms, METALS), NEP))


FLUX = """compute ke all ke/atom
compute pe all pe/atom
compute stress all {}stress/atom NULL virial
compute flux all heat/flux ke pe stress
"""
TAIL = spell({**LJ, "tail": True})


def test_a_clusters_heat_flux_is_the_rate_of_its_energy_moment():
    """J = d/dt Σ r_i E_i"""
    atoms = crystal(METALS, periodic=False)
    script = read_atoms(atoms, METALS) + pair(NEP, METALS) + FLUX.format("centroid/")
    script += """velocity all create 900 1
timestep 1e-5
fix move all nve
variable moment atom x*(c_ke+c_pe)
compute moment all reduce sum v_moment
fix out all ave/time 1 1 1 c_moment c_flux[1] file flux format " %.17g"
run 2
"""
    run(script, 2)
    _, moment, flux = np.loadtxt("flux").T
    assert abs(flux[1]) > 1
    assert flux[1] == pytest.approx((moment[2] - moment[0]) / 2e-5, rel=1e-5)


@pytest.mark.parametrize(
    ("commands", "message"),
    [
        (pair("absent.txt", METALS), "absent.txt"),
        (pair(NEP, ["Cu"]), "for each of the 2 atom types"),
        (pair(NEP, METALS).replace("* *", "1 1"), "must start with * *"),
        (pair(NEP, ["Cu", "Xx"]), "type 2: 'Xx' is neither"),
        (pair(NEP, ["Cu", "Pu"]), "type 2 is Pu, an element that"),
        (pair(NEP, ["NULL", "NULL"]), "no type has an element"),
        (pair(NEP, ["Cu", "NULL"]), "All pair coeffs are not set"),
        (pair(NEP, METALS, "precison double"), "precision"),
        (pair(NEP, METALS, "nep.txt"), "the model belongs to pair_coeff"),
        (pair(TAIL, METALS), "has a global term"),
        (pair([NEP, dict(kind="coulomb", method="direct")], METALS), "coulomb has a global term"),
        (pair([NEP, dict(kind="coulomb", method="pme")], METALS), "coulomb has a global term"),
        (pair([NEP, IONS], METALS), "no charge for Au"),
        (pair(NEP, METALS) + FLUX.format(""), "needs compute centroid/stress/atom"),
        (
            pair(NEP, METALS) + FLUX.format("") + "compute other all centroid/stress/atom NULL\n",
            "replace every compute stress/atom",
        ),
        (pair(MACE, ["Cu", "O"]) + FLUX.format("centroid/"), "give no heat current"),
    ],
    ids=lambda value: value[-24:],
)
def test_refusals_are_printed_once(commands, message):
    assert message in refusal(read_atoms(crystal(METALS), METALS) + commands + "run 0", 2)


def test_reduced_units_and_missing_ids_are_refused():
    box = "region box block 0 9 0 9 0 9\ncreate_box 1 box\nmass 1 1\n" + pair("gold", ["Au"])
    assert "units lj" in refusal(box + "run 0")
    assert "atom IDs" in refusal("units metal\natom_modify id no\n" + box + "run 0")


def test_atoms_that_are_too_close():
    atoms = Atoms("Au3", [[5, 5, 5], [7.7, 5, 5], [5, 5, 5]], cell=[20, 20, 20])
    script = pair("gold", ["Au"]) + "run 0\nrun 0"
    assert "atoms 1 and 3 coincide" in refusal(read_atoms(atoms, ["Au"]) + script)
    atoms.positions[2, 1] += 0.9
    printed = run(read_atoms(atoms, ["Au"]) + script)
    assert len(re.findall("WARNING: Pair style verlitz: atom 1 .* may be wrong", printed)) == 1


@pytest.mark.skipif(not FOUNDATION.exists(), reason="needs the weights of Nequix")
def test_a_pair_inside_a_foundation_models_barrier():
    atoms = Atoms("Si2", [[5, 5, 5], [5.3, 5, 5]], cell=[20, 20, 20])
    script = read_atoms(atoms, ["Si"])
    assert "atoms 1 (Si) and 2 (Si)" in refusal(script + pair(FOUNDATION, ["Si"]) + "run 0")
    run(script + pair([FOUNDATION, {"kind": "zbl"}], ["Si"]) + "run 0")
    run(script + pair(FOUNDATION, ["Si"], "precision double check_overlaps false") + report())
    assert_same(reported(atoms), evaluated(atoms, FOUNDATION))


def test_the_manuals_translation_starts_from_the_same_energy():
    page = "docs/from-lammps.md"
    Path("Cu_u3.eam").symlink_to(next(PREFIX.glob("lib/*/*/lammps/share/*/potentials/Cu_u3.eam")))
    ase.io.write("copper.data", bulk("Cu", cubic=True).repeat(3), "lammps-data", masses=True)
    printed = run(re.sub(r"run \d+", "run 10", blocks(page, "lammps")[0]))
    Path("copper.yaml").write_text(re.sub(r"steps: \d+", "steps: 10", blocks(page, "yaml")[0]))
    verlitz("md", "copper.yaml", device="cpu")
    first = re.findall(r"^ +0 +(\S+) +(\S+) ", printed, re.M)[0]
    with h5py.File("copper.h5md") as file:
        own = [file["thermo"][name][0] for name in ("temperature", "potential_energy")]
    assert own == pytest.approx(list(map(float, first)), rel=1e-5)


def test_the_manuals_script():
    script = blocks(ROOT / "docs" / "lammps-plugin.md", "lammps")[0]
    printed = run(script.split("\n", 1)[1].replace("run 1000", "run 20"))
    assert "for 20 steps with 864 atoms" in printed
