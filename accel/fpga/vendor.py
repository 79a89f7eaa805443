"""Every call of Vitis and Vivado. Each kernel has a folder that holds its translation, kernel.c."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from contents import INCLUDES, ROOT, Card, Kernel, Refusal

MANIFEST_BYTES = 16384  # as in design.h


@dataclass(frozen=True)
class Translation:
    kernel: Kernel
    folder: Path
    fingerprint: str
    argument_bytes: list[int]
    limits: list[tuple[int, int]]  # arguments that count values on chip, and the room for those
    ports: list[str]
    cost: dict[str, int]  # of one unit, estimated


def is_due(stamp: Path, inputs: str) -> bool:
    """Whether a step has yet to run on these inputs. When done, it writes them to its stamp."""
    if stamp.exists() and stamp.read_text() == inputs:
        return False
    stamp.unlink(missing_ok=True)
    return True


def run(folder: Path, product: str, *command: str) -> None:
    """Runs a tool that is to make `product`: some tools fail with an exit status of 0."""
    if not shutil.which(command[0]):
        raise Refusal(f"{command[0]} is missing: source the settings64.sh of Vitis 2023.2 or later")
    log = folder / f"{command[0]}.out"
    (folder / product).unlink(missing_ok=True)
    with log.open("w") as output:
        status = subprocess.call(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    if status != 0 or not (folder / product).exists():
        raise Refusal(f"{command[0]} did not make {product}; see {log}")


def synthesise(translation: Translation, card: Card) -> None:
    folder, top = translation.folder, translation.kernel.top
    product = "kernel.xo" if card.platform else "kernel.zip"
    settings = [
        f"part={card.part}",
        "[hls]",
        f"flow_target={'vitis' if card.platform else 'vivado'}",
        f"clock={card.megahertz}MHz",
        f"syn.top={top}",
        f"syn.file={folder / 'kernel.c'}",
        f"syn.cflags={' '.join(INCLUDES)}",
        "syn.interface.m_axi_addr64=true",
        # Arguments may point into the middle of a buffer, which a widened port would misread.
        "syn.interface.m_axi_alignment_byte_size=1",
        "syn.interface.m_axi_max_widen_bitwidth=0",
        f"package.output.format={'xo' if card.platform else 'ip_catalog'}",
        f"package.output.file={folder / product}",
        "package.output.syn=true",
    ]
    (folder / "hls.cfg").write_text("\n".join(settings) + "\n")
    inputs = "\n".join([translation.fingerprint, *settings, (folder / "kernel.c").read_text()])
    if is_due(folder / "synthesised", inputs):
        command = ["v++", "-c", "--mode", "hls", "--config", "hls.cfg", "--work_dir", "work"]
        run(folder, product, *command)
        (folder / "synthesised").write_text(inputs)


def link_xclbin(
    folder: Path, translations: list[Translation], manifest: str, card: Card, target: str
) -> Path:
    """Every port reaches every bank, since one buffer serves many kernels."""
    lines, first = ["[connectivity]"], 0
    for translation in translations:
        units = [f"unit_{first + u}" for u in range(translation.kernel.units)]
        first += len(units)
        lines.append(f"nk={translation.kernel.top}:{len(units)}:{','.join(units)}")
        lines += [f"sp={u}.m_axi_{port}:HBM[0:31]" for u in units for port in translation.ports]
    (folder / "link.cfg").write_text("\n".join(lines) + "\n")
    (folder / "manifest.txt").write_text(manifest)
    link = ["v++", "--link", "--target", target, "--platform", card.platform]
    link += ["--config", "link.cfg", "--output", "linked.xclbin"]
    run(folder, "linked.xclbin", *link, *(str(t.folder / "kernel.xo") for t in translations))
    label = ["--input", "linked.xclbin", "--add-section", "USER_METADATA:RAW:manifest.txt"]
    run(folder, "verlitz.xclbin", "xclbinutil", *label, "--output", "verlitz.xclbin")
    if target == "hw_emu":
        run(folder, "emconfig.json", "emconfigutil", "--platform", card.platform)
    return folder / "verlitz.xclbin"


def check_registers(translation: Translation) -> None:
    """The xdma transport expects the arguments in order from 0x10, a free word after each."""
    sizes, top = translation.argument_bytes, translation.kernel.top
    expected = [0x10 + sum(sizes[:a]) + 4 * a for a in range(len(sizes))]
    text = "".join(path.read_text() for path in translation.folder.glob(f"work/**/x{top}_hw.h"))
    offsets = {int(offset, 16) for offset in re.findall(r"_ADDR_\w+_DATA\s+0x(\w+)", text)}
    if sorted(offsets) != expected:
        raise Refusal(f"the registers of {top} are not where accel/xdma/card.c expects them")


def implement_kc705(folder: Path, translations: list[Translation], manifest: str) -> Path:
    for translation in translations:
        check_registers(translation)
    rom = manifest.encode().ljust(MANIFEST_BYTES, b"\0")
    words = ",\n".join(rom[b : b + 4][::-1].hex() for b in range(0, len(rom), 4))
    (folder / "manifest.coe").write_text(
        f"memory_initialization_radix=16;\nmemory_initialization_vector=\n{words};\n"
    )
    units = [f"{t.kernel.top} {' '.join(t.ports)}\n" * t.kernel.units for t in translations]
    (folder / "units.txt").write_text("".join(units))
    script = str(ROOT / "accel" / "fpga" / "kc705.tcl")
    run(folder, "verlitz.bit", "vivado", "-mode", "batch", "-source", script)
    return folder / "verlitz.bit"
