"""Structures for the tests of other programs' formats, and OUTCARs, which only VASP writes."""

import ase.io
import numpy as np
from ase import Atoms
from ase.calculators.singlepoint import SinglePointCalculator
from classical_models import Array
from harness import verlitz

KILOBAR = 0.1 / 160.2176634  # eV/Å³


def alloy(seed: int = 1, atoms: int = 7, is_upright: bool = False) -> Atoms:
    """A triclinic cell with unsorted elements, some of whose atoms lie outside it."""
    random = np.random.default_rng(seed)
    cell = 9 * np.eye(3) + random.uniform(-2, 2, (3, 3))
    return Atoms(
        [("Cu", "Ag", "O")[n] for n in (0, 1, 2, *random.integers(3, size=atoms - 3))],
        scaled_positions=random.uniform(-1, 2, (atoms, 3)),
        cell=np.tril(cell) if is_upright else cell,
        pbc=True,
    )


def through_xyz(path: str, ranks: int = 1, **keys: object) -> list[Atoms]:
    """The frames as Verlitz reads them."""
    verlitz("export", path, output="seen.xyz", overwrite=True, ranks=ranks, **keys)
    return list(ase.io.iread("seen.xyz"))


def largest_gap(one: Atoms, other: Atoms) -> float:
    """How far an atom of one is from its like in the other, in any order, axes and images."""
    assert sorted(one.numbers) == sorted(other.numbers)
    np.testing.assert_allclose(one.cell.cellpar(), other.cell.cellpar(), atol=1e-5)
    steps = one.get_scaled_positions()[:, None] - other.get_scaled_positions()
    distances = np.linalg.norm((steps - np.rint(steps)) @ one.cell.array, axis=2)
    distances[one.numbers[:, None] != other.numbers] = np.inf
    return float(max(distances.min(axis=0).max(), distances.min(axis=1).max()))


def labelled(seed: int, atoms: int = 4) -> Atoms:
    """Half Cu and half O, with arbitrary labels."""
    random = np.random.default_rng(seed)
    frame = alloy(seed, atoms)
    frame.symbols = f"Cu{atoms // 2}O{atoms - atoms // 2}"
    frame.calc = SinglePointCalculator(
        frame,
        energy=-20 - seed,
        forces=random.normal(size=(atoms, 3)),
        stress=random.normal(0, 0.01, 6),
    )
    return frame


def fortran(values: Array, form: str) -> str:
    return "".join(format(value, form) for value in values)


def outcar_start(first: Atoms) -> str:
    counts = {symbol: first.symbols.count(symbol) for symbol in first.symbols}
    potcars = "".join(f" POTCAR:    PAW_PBE {symbol}_pv 06Sep2000\n" for symbol in counts)
    return f""" vasp.6.3.2 27Jun22 (build Jul 1 2022) complex

 INCAR:
{2 * potcars}
   number of dos      NEDOS =    301   number of ions     NIONS = {len(first):6}
   ions per type =            {"".join(f"{count:4}" for count in counts.values())}
   ISPIN  =      1    spin polarized calculation?
   NELM   =     60;   NELMIN=  2; NELMDL=  0     # of ELM steps
   IBRION =      0    ionic relax: 0-MD 1-quasi-New 2-CG
   ISIF   =      3    stress and relaxation
   POTIM  = 2.0000    time-step for ionic-motion
"""


def outcar_step(frame: Atoms, step: int, iterations: int = 2, is_ml: bool = False) -> str:
    """One ionic step in VASP's columns. Its free energy is the frame's energy."""
    energy, rule, ml = frame.get_potential_energy(), "-" * 40, "ML " * is_ml
    electronic = "".join(
        f"""{rule} Iteration {step:6}({n + 1:4})  {rule}

  free energy    TOTEN  = {energy + 1:18.8f} eV

  energy without entropy = {energy + 1:18.8f}  energy(sigma->0) = {energy + 1:18.8f}

"""
        for n in range(0 if is_ml else iterations)
    )
    lattice = "\n".join(
        f"   {fortran(vector, '13.9f')}   {fortran(dual, '13.9f')}"
        for vector, dual in zip(frame.cell.array, frame.cell.reciprocal().array, strict=True)
    )
    rows = "\n".join(
        f"{fortran(position, '13.5f')}   {fortran(force, '14.6f')}"
        for position, force in zip(frame.positions, frame.get_forces(), strict=True)
    )
    return f"""{electronic}
  {ml}FORCE on cell =-STRESS in cart. coord.  units (eV):
  Direction    XX          YY          ZZ          XY          YZ          ZX
  in kB  {fortran(-frame.get_stress()[[0, 1, 2, 5, 3, 4]] / KILOBAR, "12.5f")}

      direct lattice vectors                 reciprocal lattice vectors
{lattice}

 POSITION                                       TOTAL-FORCE (eV/Angst){" (ML)" * is_ml}
 {2 * rule}
{rows}
 {2 * rule}

  {ml}FREE ENERGIE OF THE ION-ELECTRON SYSTEM (eV)
  {rule}
  free  energy {ml or "  "}TOTEN  = {energy:18.8f} eV

  {ml}energy  without entropy={energy + 0.2:18.8f}  {ml}energy(sigma->0) ={energy + 0.1:18.8f}

"""


def outcar(frames: list[Atoms]) -> str:
    return outcar_start(frames[0]) + "".join(outcar_step(f, n + 1) for n, f in enumerate(frames))
