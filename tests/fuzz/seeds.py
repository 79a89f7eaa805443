"""Small, sound inputs from which each target of harness.c starts."""

import gzip
import io
import struct
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from classical_models import SmoothEam
from foreign_files import labelled, outcar
from fpga.tools import vitis
from fuzz import message_passing_seeds
from harness import ROOT
from reference import RandomNep, RandomSpherical
from test_cif_files import ZINC, block
from test_eig_matrices import BANNER, FORMS
from test_lammps_files import DUMP
from test_structure_files import DATA_FILE, SAME_AS_CLEAN
from test_vasp_files import LATTICE_VELOCITIES, POSCAR, SAME_AS_POSCAR, VELOCITIES

RESPONSES = """1
Properties=species:S:1:pos:R:3:bec:R:9 energy=-1 dipole="1 2 3" pol="1 0 0 0 1 0 0 0 1"
H 0 0 0 1 0 0 0 1 0 0 0 1
"""
COLUMNS = """2
Lattice="5 0 0 1 6 0 0 2 7" pbc="T T F" step=2 time=1.5 energy=-1 REF_energy=[2] run=a \
virial="1 0 0 0 1 0 0 0 1" stress="1 2 3 0 0 0" Properties=species:S:1:pos:R:3:forces:R:3:\
momenta:R:3:masses:R:1:charge:R:1:move_mask:L:3:potential:R:1:Z:I:1
Au 0 0 0 1 2 3 .1 .2 .3 197 1 T F T 0.5 79
Cu 1 2 3 -1 -2 -3 0 0 0 63 -1 T T T 0 29
"""
TILTED_DUMP = """ITEM: UNITS\nreal\nITEM: TIME\n2.5\nITEM: TIMESTEP\n5\nITEM: NUMBER OF ATOMS\n2
ITEM: BOX BOUNDS xy xz yz pp ss pp\n-1 5 1\n0 6 -1\n0 7 0.5
ITEM: ATOMS id type mass q xu yu zu vx vy vz fx fy fz i_a
2 1 63.5 1 0 0 0 .1 .2 .3 1 2 3 4\n1 2 197 -1 1 2 3 0 0 0 -1 -2 -3 5
"""
XDATCAR = "Cu\n1\n4 0 0\n0 4 0\n0 0 4\nCu\n1\nDirect configuration= 1\n0.1-0.2 0.3\n"
OPERATIONS = "loop_ _symmetry_equiv_pos_as_xyz x,y,z '-x+1/2, -y, 0.5+z'"
VALUES = """steps=1e3
walltime=1-02:03:04
every=1h 30min
field=[0,0,.1]
element={Au: 3, Ag: 1}
potential.pairs={Ar-Kr: {epsilon: 1}}
pairs={Ar-Kr: {epsilon: 1}}
name="a\\tb"
"""
MANIFEST = "verlitz design 1\nname a b\nmemory 4096\nkernel gupta_forces mixed 2 gupta 0\nend\n"
CSR = """/indptr i 4 : 0 2 4 6
/indices i 6 : 0 1 0 2 1 2
/data f 6 : 2 -1 -1 3 3 5
/@shape i 2 : 3 3
/@format t : csc
"""
COMPLEX_CSR = "/indptr i 3 : 0 1 2\n/indices i 2 : 1 0\n/data c 2 : 1 2 1 -2\n/shape i 2 : 2 2\n"
H5MD = """…position/value f 3 2 3 : 0 0 0 1 2 3
…position/value@unit t : nm
…position/step i 3 : 0 1 2
…species/value i 3 2 : 79 29
…box@boundary t : periodic none none
…box/edges/value f 3 3 3 : 5 0 0 0 6 0 0 0 7 5
""".replace("…", "/particles/trajectory/")
OWN_H5MD = """/@format t : Verlitz_trajectory
/@format_version i : 1
/parameters@rotation f 9 : 0 1 0 -1 0 0 0 0 1
/parameters@handedness f : -1
/parameters/mass f 2 : 1 2
/parameters/charge f 2 : 1 -1
/parameters/fixed i 2 : 0 7
/observables/potential_energy/value f 3 : 1
…velocity/value f 3 2 3 : 0.1
…forces/value f 3 2 3 : 1
…position/time f 3 : 0 1 2
""".replace("…", "/particles/trajectory/")
FOREIGN_H5MD = """…position/value f 3 2 3 : 0 0 0 1 2 3
…position/step i : 10
…position/time f : 0.5
…position/time@unit t : 10+3/ps-1
…image/value i 3 2 3 : 0 1 -1
…velocity/value f 2 2 3 : 0.1
…velocity/step i 2 : 0 10
…species i 2 : 79 29
…mass/value f 3 2 : 5 6
…box@boundary t : periodic periodic none
…box/edges f 3 : 5 6 7
…box/pbc/value f 3 3 : 1 0
/observables/atoms/potential_energy/value f 3 : 1
""".replace("…", "/particles/atoms/")
CHECKPOINT = """/@format t : Verlitz_MD_checkpoint
/@format_version i : 2
/@meaning t : a=1
/@heat i 2 : 0 1
/@periodic i 3 : 1
/@cell f 9 : 1
/@first_energy f : 1
/position f 2 3 : 1
/velocity f 2 3 : 0
/mass f 2 : 1
/species i 2 : 79
/fixed i 2 : 0
/progress f 2 : 1
/atom_memory f 1 2 3 : 1
""" + "".join(
    f"/@{key} i : 1\n"
    for key in (
        *("step", "seed", "ramp_steps", "start_fingerprint", "frames", "thermo_rows"),
        *("has_masses", "has_fixed", "checksum"),
    )
)

CUSTOM_DATA = """/custom/properties i 6 : 58 103 58 73 58 49
/custom/pairs i 4 : 32 97 61 49
/custom/rows i 6 : 32 49 0 32 50 0
/custom/row_starts i 3 : 0 3 6
"""


def short(path: str) -> str:
    """The file with few digits, so that mutations fall on its structure."""
    lines = Path(path).read_text().splitlines()
    return "".join(
        f"{float(x):.2g}\n" if x[:1] in "-0123456789" and x and " " not in x else x + "\n"
        for x in lines
    )


def models() -> list[str]:
    nep = short(RandomNep(("Au", "Cu"), (1, 1), (1, 1), 2, 2).write("model.txt"))
    spherical = short(RandomSpherical(("Au",), (2, 1), 1, (2, 2)).write("model.txt"))
    tiny = "cutoff 5 4\nn_max 0 0\nbasis_size 0 0\nl_max 1\nANN 1 0\n" + "1\n" * 9
    return [
        nep,
        spherical,
        f"nep3_zbl 1 Au\nzbl 1 2 0.7\n{tiny}",
        f"nep5_zbl 1 Au\nzbl 0 0\n{tiny}1\n1 2" + " 1" * 8,
        f"nep4_zbl_charge1 1 Au\nzbl 1 2\n{tiny}1\n1\n",
        f"nep3_dipole 1 Au\n{tiny}",
        f"nep4_polarizability 1 Au\n{tiny}" + "1\n" * 5,
        f"nep4 1 Au\n{tiny}|verlitz_range 1\nmodel ?\n0 0 1 1\n",
        f"nep4 1 Au\n{tiny}|verlitz_range 2\nmodel ?\n0 0 1 1\n" + "1\n" * 11,
    ]


def tables() -> list[str]:
    alloys = [short(SmoothEam(("Ni", "Cu"), form).write("eam.txt", 6)) for form in ("setfl", "fs")]
    return [*alloys, "UNITS: metal\n29 63.5 3.6 fcc\n6 0.1 6 1 5\n" + "1 2 3 4 5 6 # note\n" * 3]


def gpumd_scripts() -> list[str]:
    files = (
        '|2\nlattice="9 0 0 0 9 0 0 0 9" properties=species:S:1:pos:R:3:group:I:2\n'
        "Ar 0 0 0 0 0\nKr 4 0 0 1 0\n|lj 2 Ar Kr\n" + "0.01 3.4 8\n" * 4
    )
    runs = [
        "ensemble npt_ber 30 40 100 0 0 0 9 9 9 1000\ndeform 1e-4 1 0 0\nfix 0\ndump_exyz 5 1 1",
        "ensemble npt_mttk temp 9 9 x 1 1 tperiod 50\nmc vcsgc 5 5 9 9 2 Ar 0 Kr 1 9 group 0 1",
        "ensemble heat_lan 30 100 5 0 1\ncompute 0 1 2 temperature jk\ncompute_shc 2 9 0 9 9",
        "ensemble nvt_nhc 9 9 9\ncompute_hnemd 9 0 0 1e-3\ncompute_msd 2 9 all_groups 0",
        "ensemble nve\nmove 1 0 0 1\nadd_force 0 0 1 0 0\ndump_xyz 2 a force\ncompute_rdf 4 9 2",
        "ensemble nve\ncompute_hac 2 9 1\ncompute_viscosity 1 9\ncompute_adf 1 9 0 3",
        "potential b\nensemble pimd 4 9 9 9\ndump_dipole 2\nadd_efield 1 0 0 0 1\nplumed p 1 0",
        "minimize fire 1e-3 9 1\ntime_step 0\nensemble nve\ndump_force 1 group 0 0",
    ]
    start = "replicate 1 1 2\npotential potential # note\nvelocity 9 seed 1\ntime_step 2\n"
    statics = ["compute_phonon 0.01", "compute_elastic 0.01\ncompute_cohesive 0.9 1.1 6"]
    return [
        *(f"{start}{run}\nrun 9\nensemble nve\nrun 1\n{files}" for run in runs),
        *(f"{start}{line}\n{files}" for line in statics),
        "type 1 C\ncutoff 6 4\nn_max 4 4\nl_max 4 2 1\nzbl 2\nlambda_e 2\ncharge_mode 1\n",
        "type 1 C\nfine_tune a b\nmodel_type 1\nprediction 0\ntype_weight 1\nbatch 9\n",
    ]


def three_body_files() -> list[str]:
    def numbers(count: int) -> str:
        return " 1" * count + "\n"

    return [
        f"# UNITS: real\nSi Si Si{numbers(11)}Si(B) C C # note\n{numbers(11)}",
        f"C C C{numbers(14)}",
        f"C C C{numbers(18)}",
        f"tersoff_1988 1 C\n{numbers(14)}",
        f"tersoff_1989 2 Si C\n{numbers(11) * 2}1\n// note",
        "tersoff_mini 2 Si C\n" + "3 1 2 2 0.3 0.6 -0.6 2.8 3.2\n" * 3,
    ]


def stacks() -> list[bytes]:
    found = []
    for tile in (None, (16, 16)):
        file = io.BytesIO()
        stack: Any = np.arange(50, dtype="u2" if tile else "u1").reshape(2, 5, 5)
        tifffile.imwrite(file, stack, tile=tile, photometric="minisblack", metadata=None)
        found.append(file.getvalue())
    return found


def xclbin() -> bytes:
    sections = vitis.memory_sections({(0, 0): (0, 1), (0, 1): (0, 1)})
    vitis.write_xclbin("a.xclbin", b"card", {vitis.USER: MANIFEST.encode(), **sections})
    return Path("a.xclbin").read_bytes()


def make() -> dict[str, list[bytes]]:
    """Leaves some files in the current folder."""
    forms = {name: form for name, form in SAME_AS_CLEAN.items() if len(form) < 1000}
    band = "".join(f"{n} {n - 1} 0.{n}2345678901234567\n" for n in range(2, 60))
    matrices = [BANNER + text for text, _ in FORMS.values()]
    texts = {
        "number": [
            "-12.345678901234567e-3",
            "1.0D+02",
            "1.0-100",
            "1e5",
            "true",
            "e8m15",
            "float24",
        ],
        "run_file": [path.read_text() for path in sorted((ROOT / "inputs").glob("*.yaml"))]
        + [VALUES.replace("=", ": ")],
        "arguments": [VALUES],
        "xyz": [COLUMNS * 2, *(form for name, form in forms.items() if "lammps" not in name)],
        "lammps": [DATA_FILE + "\nVelocities\n\n5 1 0 0\n12 0 0 2\n"]
        + [form for name, form in forms.items() if "lammps" in name],
        "gpumd": gpumd_scripts(),
        "dump": [DUMP * 2, TILTED_DUMP],
        "poscar": [
            *SAME_AS_POSCAR.values(),
            POSCAR + LATTICE_VELOCITIES + VELOCITIES,
            2 * XDATCAR + "Direct configuration= 3\n0 0 0\n\n0 0 0\n",
        ],
        "outcar": [outcar([labelled(1)])],
        "cif": [ZINC, block(OPERATIONS, [4, 5, 6, 90, 90, 100], "D1 0.1 0.2 0.3") + ZINC],
        "training": [
            COLUMNS,
            COLUMNS + COLUMNS.replace("step=2", "step=9"),
            TILTED_DUMP,
            outcar([labelled(1)]),
            *(RESPONSES.replace("H", "H" + " " * blanks) for blanks in (0, 3, 6)),  # size chooses
        ],
        "eam": tables(),
        "pair_table": [
            "# UNITS: real\n\nNa-Cl\nN 3 R 1 3 FPRIME 0 0\n\n1 1 2 1\n2 2 1 1\n3 3 0 1 # end\n",
            "A\nN 2 RSQ 1 2\n1 1 1 1\n2 2 0 1\nB\nN 2\n1 0 0 0\n2 5 0 0\n",
        ],
        "three_body": three_body_files(),
        "model": models(),
        "nequix": message_passing_seeds.nequix(),
        "exported": message_passing_seeds.exported(),
        "matrix_market": [
            *matrices,
            gzip.compress(matrices[0].encode(), mtime=0),
            f"{BANNER}coordinate real symmetric\n60 60 58\n{band}",
        ],
        "table": [
            "# r g\n# A 1\n# Verlitz table 1: rdf\n# peak\n1 2\n3 nan\n",
            '"time_fs",k\n1,2\n3,\n',
        ],
        "csr": [CSR, COMPLEX_CSR],
        "h5md": [H5MD, H5MD + OWN_H5MD, FOREIGN_H5MD],
        "checkpoint": [CHECKPOINT, CHECKPOINT + CUSTOM_DATA],
        "journal": [struct.pack("<3q3q8x3q8s", 1, 1, 200, 8, 8, 1, 16, 8, 0, b"metadata")],
        "tiff": stacks(),
        "xclbin": [xclbin()],
        "manifest": [MANIFEST],
    }
    return {name: [as_bytes(seed) for seed in seeds] for name, seeds in texts.items()}


def as_bytes(seed: str | bytes) -> bytes:
    return seed.encode() if isinstance(seed, str) else seed
