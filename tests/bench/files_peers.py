"""Files exchanged with pymatgen and OVITO, as pytest tests. `files.py programs` runs them."""

from pathlib import Path

import ase.io
import numpy as np
import pytest
from ase.spacegroup import crystal
from foreign_files import alloy, largest_gap, through_xyz
from harness import refusal, verlitz
from numpy.testing import assert_allclose

pytestmark = pytest.mark.filterwarnings("ignore")


def moving_alloy() -> ase.Atoms:
    atoms = alloy(is_upright=True)
    atoms = atoms[np.argsort(atoms.numbers)]
    atoms.set_velocities(np.random.default_rng(1).normal(0, 0.05, (len(atoms), 3)))
    return atoms


def test_files_of_pymatgen() -> None:
    adaptor = pytest.importorskip("pymatgen.io.ase").AseAtomsAdaptor
    from pymatgen.core.trajectory import Trajectory
    from pymatgen.io.lammps.data import LammpsData
    from pymatgen.io.vasp import Poscar

    atoms = moving_alloy()
    structure, velocities = adaptor.get_structure(atoms), atoms.get_velocities() * ase.units.fs
    flags = [[n > 1] * 3 for n in range(len(atoms))]
    Poscar(structure, selective_dynamics=flags, velocities=velocities).write_file("POSCAR")
    Path("POSCAR4").write_text(Poscar(structure, "title").get_str(False, vasp4_compatible=True))
    structure.to("p1.cif")
    structure.remove_site_property("velocities")  # it would copy Å/fs into a file without units
    LammpsData.from_structure(structure, atom_style="charge").write_file("a.data")
    Trajectory.from_structures(2 * [structure], constant_lattice=False).write_Xdatcar("XDATCAR")
    for path in "POSCAR4", "p1.cif", "a.data", "XDATCAR", "POSCAR":
        *_, seen = through_xyz(path)
        assert largest_gap(seen, atoms) < 1e-4, path
    assert_allclose(seen.arrays["vel"], velocities, atol=1e-12)
    assert list(seen.constraints[0].index) == [0, 1]

    spinel = crystal("MgAlO", [[0, 0, 0], [0.625] * 3, [0.387] * 3], spacegroup=227, cellpar=8.08)
    structure = adaptor.get_structure(spinel)
    structure.add_oxidation_state_by_element({"Mg": 2, "Al": 3, "O": -2})
    structure.to("spinel.cif", symprec=0.01)
    expected = adaptor.get_atoms(type(structure).from_file("spinel.cif"))
    assert largest_gap(through_xyz("spinel.cif")[0], expected) < 1e-6
    structure[0] = {"Mg2+": 0.5, "Fe2+": 0.5}
    structure.to("mixed.cif")
    assert "partial occupancy" in refusal("info", "mixed.cif")


def test_files_for_pymatgen() -> None:
    adaptor = pytest.importorskip("pymatgen.io.ase").AseAtomsAdaptor
    from pymatgen.core import Structure
    from pymatgen.io.lammps.data import LammpsData
    from pymatgen.io.lammps.outputs import parse_lammps_dumps
    from pymatgen.io.vasp import Poscar

    atoms = moving_alloy()
    ase.io.write("in.xyz", atoms)
    for path in "POSCAR", "a.cif", "a.data":
        verlitz("export", "in.xyz", output=path)
    poscar, data = Poscar.from_file("POSCAR"), LammpsData.from_file("a.data", "atomic")
    for structure in poscar.structure, Structure.from_file("a.cif"), data.structure:
        structure = Structure(structure.lattice, structure.species, structure.frac_coords)
        assert largest_gap(adaptor.get_atoms(structure), atoms) < 1e-4
    assert_allclose(poscar.velocities, atoms.get_velocities() * ase.units.fs, atol=1e-9)
    verlitz("export", "a.cif", output="a.lammpstrj")
    (dump,) = parse_lammps_dumps("a.lammpstrj")
    assert_allclose(dump.data[["x", "y", "z"]], atoms.positions, atol=1e-7)


def test_files_of_ovito() -> None:
    ovito = pytest.importorskip("ovito.io")
    atoms = moving_alloy()
    ase.io.write("in.data", atoms, "lammps-data", masses=True, velocities=True)
    source = ovito.import_file("in.data")
    columns = ["Particle Identifier", "Particle Type", "Position", "Velocity", "Mass"]
    cases: list[tuple[str, str, dict[str, object]]] = [
        ("a.data", "lammps/data", {"atom_style": "full"}),
        ("labels.data", "lammps/data", {"export_type_names": True}),
        ("general.data", "lammps/data", {"restricted_triclinic": False}),
        ("a.dump", "lammps/dump", {"columns": columns}),
        ("general.dump", "lammps/dump", {"columns": columns, "restricted_triclinic": False}),
    ]
    for path, form, keys in cases:
        ovito.export_file(source, path, form, **keys)
        (seen,) = through_xyz(path)
        assert largest_gap(seen, atoms) < 1e-6, path
        assert_allclose(seen.get_velocities(), atoms.get_velocities(), rtol=1e-5)
    ovito.export_file(source, "a.vasp", "vasp")  # with the velocities still in Å/ps
    assert "Å/ps" in refusal("info", "a.vasp")
    ase.io.write("rest.data", atoms, "lammps-data", masses=True)
    for reduced in False, True:
        ovito.export_file(ovito.import_file("rest.data"), "a.vasp", "vasp", reduced=reduced)
        assert largest_gap(through_xyz("a.vasp")[0], atoms) < 1e-6


@pytest.mark.parametrize("path", ["a.vasp", "a.cif", "a.data", "a.lammpstrj"])
def test_files_for_ovito(path: str) -> None:
    ovito = pytest.importorskip("ovito.io")
    atoms = moving_alloy()
    ase.io.write("in.xyz", atoms)
    verlitz("export", "in.xyz", output=path)
    data = ovito.import_file(path).compute()
    types = data.particles.particle_types
    symbols = [types.type_by_id(number).name for number in types[...]]
    seen = ase.Atoms(symbols, data.particles.positions[...], cell=data.cell[:, :3].T, pbc=True)
    assert largest_gap(seen, atoms) < 1e-5
