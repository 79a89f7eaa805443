"""Structure files as people and programs write them."""

import gzip
from pathlib import Path

import ase.io
import h5py
import numpy as np
import pytest
from ase import units
from ase.build import bulk
from harness import refusal, verlitz

LATTICE = 'Lattice="5 0 0 0 6 0 0 0 7"'
ROWS = "Au 0 0.5 1\nCu 2 2.5 -3\n"
CLEAN = f"2\n{LATTICE}\n{ROWS}"

DATA_FILE = """title, units = metal

2 atoms
0 bonds
3 atom types
-1 4 xlo xhi
0 6 ylo yhi # a comment
1 8 zlo zhi

Masses

1 63.546
2 196.97
3 40.0

Atoms # atomic

12 1 2 2.5 4 0 0 -1
5 2 0 0.5 1
"""


def read(content, **keys):
    Path("in").write_bytes(content if isinstance(content, bytes) else content.encode())
    verlitz("export", "in", overwrite=True, **keys)
    return ase.io.read("export.xyz")


def with_atoms(rows):
    return DATA_FILE.split("Atoms")[0] + rows


SAME_AS_CLEAN = {
    "crlf and a mark": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blanks": f"\n 2 \n{LATTICE}\n\tAu\t0 0.5 1  \n Cu 2 2.5 -3\n\n\n",
    "no final newline": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode()),
    "fortran": f"2\n{LATTICE}\nAU 0. .5 +1.0D+00\ncu 0.2d1 25E-0001 -3{'0' * 100}.0-100\n",
    "labels": f"2\n{LATTICE}\nAu1 0 0.5 1 extra\nCu22 2 2.5 -3 7\n",
    "atomic numbers": f"2\n{LATTICE}\n79 0 0.5 1\n29 2 2.5 -3\n",
    "nested": f"2\nlattice = [[5, 0, 0], [0, 6, 0], [0, 0, 7]] PBC=[True, true, 1]\n{ROWS}",
    "diagonal": f"2\nflag \"my key\"='x y' Lattice={{5 6 7}}\n{ROWS}",
    "decoy": f'2\nnote="a \\"Lattice=1\\" b" it\'s {LATTICE}\n{ROWS}',
    "open brackets": f"2\n{'[ ' * 300_000}{LATTICE}\n{ROWS}",
    "long line": f"2\nnote={'x' * 700_000} {LATTICE}\n{ROWS}",
    "columns": f"2\nProperties=id:I:1:pos:R:3:tag:S:2:Z:I:1 {LATTICE}\n"
    "1 0 0.5 1 a b 79\n2 2 2.5 -3 a b 29\n",
    "vec": f'2\nfree = "text\n{ROWS}VEC1 5 0 0\nVEC2 0 6 0\nVEC3 0 0 7\n',
    "quoted key": f'2\n"Lattice" = \' 5 0 0 0 6 0 0 0 7 \' pbc="1 1 1" a="b = c"\n{ROWS}',
    "lookalikes": f'2\nnote="fcc lattice" 300 my_pbc="T" {LATTICE} PBC=TRUE\n{ROWS}',
    "commas": f'2\nname="a", {LATTICE}, pbc="T T T";\n{ROWS}',
    "other columns": f"2\n{LATTICE} properties=group:I:2:species:S:1:Z:I:1:pos:R:3:tags:L:1\n"
    "0 1 Au 79 0 0.5 1 T\n1 1 CU 29 2 2.5 -3 F\n",
    "many digits": f"2\n{LATTICE}\nAu 0e9 0.5{'0' * 40}1 001.\nCu 2 .{'0' * 21}25e22 -3\n",
    "lammps": DATA_FILE,
    "lammps tabs and crlf": DATA_FILE.replace(" ", "\t").replace("\n", "\r\n"),
    "lammps in another order": "2 atoms\n1 8 zlo zhi\n0 0 0 xy xz yz\n4 atom types\n"
    "0 6 ylo yhi\n2 atoms\n0 5 xlo xhi\n\nVelocities\n\n7 0 0 0\n3 0 0 0\n\n"
    "PairIJ Coeffs # lj/cut\n\n1 1 .1 3\n\nAtoms # atomic/kk\n\n3 4 0 0.5 1\n7 1 2 2.5 -3\n\n"
    "Masses\n\n1 60 # Cu\n2 63.5\n3 1e-20\n4 197\n",
    "lammps full": with_atoms(
        "Atoms\n\n2 1 1 0.1 2 2.5 -3\n1 1 2 -0.1 0 0.5 1\n\nBonds\n\n1 1 1 2\n"
    ),
    "cr cr lf": CLEAN.replace("\n", "\r\r\n"),
    **{
        f"lammps with the remark {remark}": DATA_FILE.replace("atomic", remark)
        for remark in ("from my script", "v2", "charge neutral", "Atomic")
    },
    "lammps headers": DATA_FILE.replace(
        "0 bonds", "extra bond per atom 2\n4 extra special per atom\n0 improper types"
    )
    .replace("2 atoms", "2 atoms in all")
    .replace("zhi", "zhi (Å)")
    .replace("546", "546 Cu"),
    "lammps sphere of brass": with_atoms("Atoms # sphere of brass\n\n2 1 2 2.5 -3\n1 2 0 0.5 1\n"),
    "lammps heading": DATA_FILE.replace("atomic\n", "atomic\nID type x y z"),
    "lammps real image flags": DATA_FILE.replace("0 0 -1", "0.0 0.0 -1.0"),
    "lammps charge": with_atoms("Atoms\n\n2 1 0.5 2 2.5 -3\n1 2 1 0 0.5 1\n"),
    "lammps labels": "\n2 atoms\n2 atom types\n5 0 0 avec\n0 6 0 bvec\n0 0 7 cvec\n"
    "1 1 1 abc origin\n\n"
    "Atom Type Labels\n\n1 Cu\n2 Au\n\nAtoms # molecular\n\n1 1 Au 0 0.5 1\n2 1 Cu 2 2.5 -3\n",
}


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_variant(name):
    atoms = read(SAME_AS_CLEAN[name], ranks=3 if name in ("vec", "lammps", "lammps charge") else 1)
    assert list(atoms.symbols) == ["Au", "Cu"] and atoms.pbc.all()
    assert atoms.positions.tolist() == [[0, 0.5, 1], [2, 2.5, -3]]
    assert np.array_equal(atoms.cell, np.diag([5, 6, 7]))


REFUSED = {
    "empty": ("", "no frame"),
    "truncated": (CLEAN[: CLEAN.index("Cu")], "in:3: the file ends after 1 of"),
    "cut in a row": (CLEAN[:-4], "in:4: expected an atom's 4 columns"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-12], "gzip"),
    "count too small": (f"1\n\n{ROWS}", "in:4: expected a whole number"),
    "huge count": (f"3000000000\n\n{ROWS}", "ends after 2 of"),
    "word": (CLEAN.replace("2.5", "2,5"), "in:4: expected a finite number"),
    "nan": (CLEAN.replace("2.5", "nan"), "in:4: expected a finite number"),
    "element": (CLEAN.replace("Cu", "Qq"), "in:4: 'Qq' is not an element"),
    "lattice": (CLEAN.replace(' 7"', '"'), "in:2: Lattice needs 9"),
    "open quote": (CLEAN.replace('7"', "7"), "in:2: Lattice needs 9"),
    "lattice twice": (
        CLEAN.replace(LATTICE, f"{LATTICE} {LATTICE}"),
        "in:2: Lattice is given twice",
    ),
    **{
        f"lattice after {text}": (CLEAN.replace("Lattice", text + "Lattice"), "in:2: Lattice lacks")
        for text in ("note= ", "time=0,", "#")
    },
    "lattice with a colon": (CLEAN.replace("=", ": "), "in:2: Lattice lacks its '='"),
    "lost properties": (f"2\nt=0;Properties=species:S:1:pos:R:3\n{ROWS}", "in:2: Properties lacks"),
    "endless open cell": (f'2\nLattice="5 6 1e200" pbc="T T F"\n{ROWS}', "no finite length"),
    "species and Z": ("1\nProperties=species:S:1:Z:I:1:pos:R:3\nAu 29 0 0 0\n", "but Z is 29"),
    "no-break space": (CLEAN.replace("2.5", "2.5\xa0"), "not '2.5<no-break space>'"),
    "colour codes": (CLEAN.replace("2.5", "\x1b[1m2.5"), r"not '\x1b[1m2.5'"),
    "another format": ("CRYST1 4 4 4\n", "in:1: 'CRYST1' is no atom count, so this is not XYZ"),
    "types of a dump": ("1\nAtoms. Timestep: 0\n3 0 0 0\n", "3 is a type number"),
    "lammps no masses": (DATA_FILE.replace("Masses", "Pair Coeffs"), "elements="),
    "lammps section": (DATA_FILE + "\nVelocity\n\n5 1 0 0\n", "not 'Velocity'"),
    "lammps bounds": (DATA_FILE.replace("-1 4", "4 -1"), "in:6: the upper bound"),
    "properties": (f"2\nProperties=species:S:1:pos:R\n{ROWS}", "in:2: Properties is broken"),
    "flat cell": (CLEAN.replace("0 0 7", "5 6 0"), "linearly dependent"),
    "pbc without cell": (f'2\npbc="T T T"\n{ROWS}', "no cell vector"),
    "types": ("2\n\n1 0 0 0\n2 1 1 1\n", "elements="),
    "utf-16": (CLEAN.encode("utf-16"), "UTF-16"),
    "lammps rows": (DATA_FILE.replace("2 atoms", "3 atoms"), "2 rows"),
    "lammps ids": (DATA_FILE.replace("12 1", "5 1"), "used twice"),
    "lammps element": (DATA_FILE.replace("12 1", "12 3"), "type 3"),
    "lammps style": (with_atoms("Atoms\n\n1 1 2 0 0 0\n2 2 1 1 1 1\n"), "charge or the molecular"),
    **{
        f"lammps {title}": (
            with_atoms(f"{title}\n\n1 1 1 0 0 0.0 0.0 0.0\n2 1 0 1 1 1.0 0.0 0.0\n"),
            cause,
        )
        for title, cause in [
            ("Atoms # electron", "the atom style 'electron' is not supported"),
            ("Atoms # hybrid charge sphere", "the atom style 'hybrid' is not supported"),
            ("Atoms # for eFF", "in:18: '0.0' is no image flag"),
            ("Atoms", "in:18: '0.0' is no image flag"),
        ]
    },
    "lammps electrons on a grid": (
        with_atoms("Atoms\n\n1 1 1.0 0 0.0 0 0 0\n2 2 0.0 -1 1.5 1 0 0\n"),
        "electron style",
    ),
    "lammps lj": (DATA_FILE.replace("metal", "lj"), "'lj' units"),
    "lammps units": (
        DATA_FILE.replace("units", "") + "\nVelocities\n\n5 1e-3 0 0\n12 0 0 0\n",
        "lammps_units",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusal(name):
    content, cause = REFUSED[name]
    Path("in").write_bytes(content if isinstance(content, bytes) else content.encode())
    message = refusal("export", "in")
    assert cause in message
    if name in ("truncated", "word", "types", "lammps ids", "lammps element"):
        assert refusal("export", "in", ranks=3) == message
    assert [path.name for path in Path().iterdir()] == ["in"]


def test_without_pbc_a_zero_cell_vector_is_open():
    assert list(read(f'2\nLattice="5 6 0"\n{ROWS}').pbc) == [True, True, False]


@pytest.mark.parametrize(
    ("columns", "words", "expected"),
    [
        ("vel:R:3", "1 2 3", {"vel": [1, 2, 3]}),
        ("velo:R:3:mass:R:1", "1 2 3 4", {"vel": [1, 2, 3], "masses": 4}),
        ("momenta:R:3:masses:R:1", "4 0 0 2", {"vel": [2 * units.fs, 0, 0], "masses": 2}),
        ("id:I:1:charge:R:1", "7 -1.5", {"initial_charges": -1.5}),
    ],
)
def test_columns(columns, words, expected):
    atoms = read(f"1\nProperties=species:S:1:pos:R:3:{columns}\nAu 0 0 0 {words}\n")
    for name, value in expected.items():
        assert atoms.arrays[name][0] == pytest.approx(value, rel=1e-7)


def test_lammps_tilts_of_any_size_move_the_images():
    atoms = read(DATA_FILE.replace("\nMasses", "11 -8 20 xy xz yz\n\nMasses"))
    assert atoms.cell[:].tolist() == [[5, 0, 0], [11, 6, 0], [-8, 20, 7]]
    assert atoms.positions[1].tolist() == [10, -17.5, -3]


@pytest.mark.parametrize("ranks", [1, 2])
def test_frames_of_any_size_keep_every_bit(ranks):
    random, lines = np.random.default_rng(ranks), []
    for count in (3, 9000, 1, 200):
        numbers = random.normal(size=(count, 3)) * 10.0 ** random.integers(-20, 8, (count, 3))
        symbols = random.choice(["H", "Au", "Lr"], count)
        lines += [[str(count)], ["free text"]]
        lines += [[s, *map(repr, row)] for s, row in zip(symbols, numbers.tolist(), strict=True)]
    read("".join(" ".join(line) + "\n" for line in lines), ranks=ranks)
    written = [line.split() for line in Path("export.xyz").read_text().splitlines()]
    for before, after in zip(lines, written, strict=True):
        if len(before) == 4:
            assert [before[0], *map(float, before[1:])] == [after[0], *map(float, after[1:])]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("particles/trajectory/position/value", [[0.0, 0, 0]], "the shape [frames, atoms, 3]"),
        ("particles/trajectory/species/value", [[1.5]], "1.5, which is no atomic number"),
        ("parameters/mass", [0], "atom 0 needs a positive mass"),
        ("parameters/charge", [np.nan], "a finite charge"),
    ],
)
def test_bad_h5md(name, data, cause):
    sound = {"position/value": np.zeros((1, 1, 3)), "position/step": [0], "species/value": [[79]]}
    with h5py.File("in", "w") as file:
        file.update({f"particles/trajectory/{key}": sound[key] for key in sound} | {name: data})
        file.create_group("particles/trajectory/box").attrs["boundary"] = ["none"] * 3
    assert cause in refusal("export", "in")


def test_hints_complete_a_file():
    atoms = read(
        f"2\n{LATTICE}\n2 0 0 0\n1 1 1 1\n", elements=["Cu", "Au"], pbc=[True, False, True]
    )
    assert list(atoms.symbols) == ["Au", "Cu"] and list(atoms.pbc) == [True, False, True]


@pytest.mark.parametrize("keys", [{}, {"units": "metal"}, {"units": "real", "atom_style": "full"}])
def test_files_from_ase_keep_cell_masses_and_velocities(keys):
    atoms = bulk("NaCl", "rocksalt", 5.6).repeat(2)
    atoms.set_cell(atoms.cell.standard_form()[0], scale_atoms=True)
    atoms.set_masses([24, 37] * 8)
    atoms.set_velocities(np.random.default_rng(0).normal(0, 0.03, (16, 3)))
    if keys:
        ase.io.write("file", atoms, format="lammps-data", velocities=True, masses=True, **keys)
    else:
        ase.io.write("file", atoms, format="extxyz")
    hint = {"lammps_units": "real"} if keys.get("units") == "real" else {}
    result = read(Path("file").read_text(), ranks=2, **hint)
    assert list(result.symbols) == list(atoms.symbols)
    assert result.cell.array == pytest.approx(atoms.cell.array, abs=1e-7)
    assert result.positions == pytest.approx(atoms.positions, abs=1e-7)
    assert result.get_masses() == pytest.approx(atoms.get_masses())
    assert result.arrays["vel"] == pytest.approx(atoms.get_velocities() * units.fs, abs=1e-9)


def test_frames_are_picked_from_either_end():
    text = "".join(f"1\n\nAu {n} 0 0\n" for n in range(3))
    assert [read(text, frame=n).positions[0, 0] for n in (0, 2, -1, -2, -3)] == [0, 2, 2, 1, 0]
    assert "frames are 0 to 2" in refusal("export", "in", frame=3, overwrite=True)
