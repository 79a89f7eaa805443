"""The cards, and which kernels a design holds."""

import functools
import re
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "accel" / "kernels"
INCLUDES = [f"-I{ROOT}", f"-I{ROOT / 'src'}"]
PRECISIONS = ("mixed", "double")
MAX_UNITS = 128  # XRT's limit, and that of design.h


class Refusal(Exception):
    """Ends the build with a message."""


@dataclass(frozen=True)
class Card:
    part: str
    megahertz: int
    memory: int  # bytes
    hot_units: int  # of each hot kernel
    values: int  # of a model, that a potential's unit holds on chip
    thrift: str  # the translator's options that keep the other kernels small
    chip: dict[str, int]
    ports: int  # to memory, for the kernels
    is_small: bool = False  # so that harmonics are computed in loops
    platform: str = ""  # Vitis's; none for an XDMA board

    @property
    def room(self) -> dict[str, int]:
        """The card's own logic takes a fifth, and a full chip cannot be routed."""
        return {
            **{name: int(0.7 * count) for name, count in self.chip.items()},
            "ports": self.ports,
        }


CARDS = {
    "u55c": Card(
        part="xcu55c-fsvh2892-2L-e",
        megahertz=300,
        memory=16 << 30,
        hot_units=3,
        values=1 << 18,
        thrift="--interval 4",
        chip=dict(lut=1_303_680, dsp=9024, bram18=4032, uram=960),
        ports=31,  # the host has the 32nd
        platform="xilinx_u55c_gen3x16_xdma_3_202210_1",
    ),
    "u50": Card(
        part="xcu50-fsvh2104-2-e",
        megahertz=300,
        memory=8 << 30,
        hot_units=2,
        values=1 << 18,
        thrift="--interval 8 --schedule shared",
        chip=dict(lut=871_680, dsp=5952, bram18=2688, uram=640),
        ports=31,
        platform="xilinx_u50_gen3x16_xdma_5_202210_1",
    ),
    "kc705": Card(
        part="xc7k325tffg900-2",
        megahertz=125,
        memory=1 << 30,
        hot_units=1,
        values=1 << 15,
        thrift="--interval 32 --schedule shared --partition 1",
        chip=dict(lut=203_800, dsp=840, bram18=890, uram=0),
        ports=15,  # with the host's, one SmartConnect
        is_small=True,
    ),
}

# Each set is written as on the command line.
SETS = {
    "dynamics": "move_lines lists sites forces moves observe",
    "gupta": "dynamics gupta_forces:hot",
    "nep": "dynamics nep_forces:hot",
    "spherical": "dynamics spherical_forces:hot",
    "neural": "dynamics neural_forces:hot",
    "lj": "dynamics lj_forces:hot",
    "ions": "lj coulomb:double coulomb_block:double:1",  # for coulomb: direct
    "pme": "coulomb_end:double",
    "eam": "dynamics eam_forces:hot",
    "tersoff": "dynamics tersoff_forces:hot",
    "sw": "dynamics sw_forces:hot",
    "keating": "dynamics keating_forces:hot",
    "spline": "dynamics spline_forces:hot",
    "zbl": "dynamics zbl_forces:hot",
    "particle": "lists place_sites gather_forces tally_blocks tally_parts",
    "au147": "particle spherical_forces:hot",
    "levels": "move_lines site_halo subspace "
    "site_halo:double subspace:double recurrence:double vectors:double",
    "dot": "levels dot_product:double:1 dot_product:hot dot_expectation:double",
    "bonded": "levels bonded_product:double:1 bonded_product:hot",
    "suite": "move_lines heat lbm wli wli:double matmul coulomb_grid transforms probes",
    "matrix": "levels sparse_product:double:1 sparse_product:hot",
}


@dataclass(frozen=True)
class Kernel:
    name: str
    source: str  # accel/kernels/*/SOURCE.cu
    precision: str
    units: int = 1
    is_hot: bool = False  # shares out the room that the others leave

    @property
    def top(self) -> str:
        return f"{self.name}_{self.precision}"


def build_flags(precision: str) -> list[str]:
    return [*INCLUDES, "-DVZ_DEVICE_CODE", f"-DVZ_SIMD_DOUBLE={int(precision == 'double')}"]


@functools.cache
def exported_kernels(precision: str) -> list[Kernel]:
    """Those that VZ_EXPORT names. Some exist in one precision only."""
    kernels = []
    for path in sorted(SOURCES.glob("*/*.cu")):
        text = subprocess.check_output(["cc", "-E", "-x", "c", *build_flags(precision), path])
        names = re.findall(r"void export_(\w+)\(", text.decode())
        kernels += [Kernel(name, path.stem, precision) for name in names]
    return kernels


def expand(word: str, precision: str, card: Card) -> list[Kernel]:
    """NAME[:PRECISION][:hot|:UNITS], where NAME is a set, else a kernel or a source file."""
    name, *traits = word.split(":")
    precision = next((trait for trait in traits if trait in PRECISIONS), precision)
    if name in SETS:
        found = [kernel for part in SETS[name].split() for kernel in expand(part, precision, card)]
    else:
        found = [k for k in exported_kernels(precision) if name in (k.name, k.source, "all")]
    if not found:
        raise Refusal(f"'{name}' is no set, and no kernel or file of them in {precision} precision")
    for trait in traits:
        if trait == "hot" or re.fullmatch("[1-9][0-9]*", trait):
            units = card.hot_units if trait == "hot" else int(trait)
            found = [
                replace(kernel, units=units, is_hot=True)
                if kernel.is_hot or name not in SETS
                else kernel
                for kernel in found
            ]
        elif trait not in PRECISIONS:
            raise Refusal(f"{word}: '{trait}' is none of mixed, double, hot and a number of units")
    return found


def choose(words: list[str], card: Card) -> list[Kernel]:
    """The last word that makes a kernel hot sets its units."""
    chosen: dict[str, Kernel] = {}
    for word in words:
        for kernel in expand(word, "mixed", card):
            if kernel.is_hot or kernel.top not in chosen:
                chosen[kernel.top] = kernel
    if sum(kernel.units for kernel in chosen.values()) > MAX_UNITS:
        raise Refusal(f"a design holds at most {MAX_UNITS} compute units")
    return list(chosen.values())
