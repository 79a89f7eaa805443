"""Verlitz for ASE: a calculator, active learning, and the levels of a dot."""

import copy
import ctypes
import os
import threading
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from ase import Atoms, units
from ase.calculators.calculator import Calculator, PropertyNotImplementedError, all_changes
from ase.constraints import FixAtoms, FixCartesian
from numpy.typing import NDArray

from verlitz import _c
from verlitz._c import address, library
from verlitz._learn import Learned, learn
from verlitz._levels import Levels, as_struct, empty_levels, session_for
from verlitz._session import BadInput, Session, spell

__all__ = ["Learned", "Verlitz", "dot_levels", "learn"]

_VOIGT = np.array([0, 4, 8, 5, 2, 1])
_ORBITALS = 10
_FPGAS = ("xrt", "xdma")


class _State(NamedTuple):
    """What forces depend on. Bytes are much quicker to copy and compare than Atoms."""

    numbers: bytes
    positions: bytes
    cell: bytes
    pbc: bytes
    initial_charges: bytes | None

    @classmethod
    def of(cls, atoms: Atoms) -> "_State":
        arrays = atoms.arrays
        charges = arrays.get("initial_charges")
        return cls(
            np.asarray(arrays["numbers"], np.intc).tobytes(),
            np.asarray(arrays["positions"], float).tobytes(),
            np.asarray(atoms.cell.array, float).tobytes(),
            atoms.pbc.tobytes(),
            None if charges is None else np.asarray(charges, float).tobytes(),
        )

    def as_atoms(self) -> Atoms:
        return Atoms(
            numbers=np.frombuffer(self.numbers, np.intc),
            positions=np.frombuffer(self.positions).reshape(-1, 3),
            cell=np.frombuffer(self.cell).reshape(3, 3),
            pbc=np.frombuffer(self.pbc, bool),
            charges=np.frombuffer(self.initial_charges) if self.initial_charges else None,
        )

    def as_struct(self) -> _c.Atoms:
        """It borrows the bytes, which C must only read."""
        count = len(self.numbers) // ctypes.sizeof(ctypes.c_int)
        if len(self.positions) != 24 * count or (
            self.initial_charges is not None and len(self.initial_charges) != 8 * count
        ):
            raise BadInput("the atoms' arrays differ in length")
        return _c.Atoms(
            count,
            self.numbers,
            self.positions,
            _c.Cell.from_buffer_copy(self.cell),
            _c.Periodic.from_buffer_copy(self.pbc),
            charges=self.initial_charges,
        )


def _fixed_axes(atoms: Atoms) -> NDArray[np.bool_] | None:
    fixed: NDArray[np.bool_] = np.zeros((len(atoms), 3), bool)
    for constraint in atoms.constraints:
        if not isinstance(constraint, FixAtoms | FixCartesian):
            name = type(constraint).__name__
            raise BadInput(f"md takes the constraints FixAtoms and FixCartesian, not {name}")
        fixed[constraint.index] |= getattr(constraint, "mask", True)
    return fixed if fixed.any() else None


_Term = str | os.PathLike[str] | Mapping[str, Any]


def _portable(potential: Any) -> Any:
    """The calculator's own copy of a potential. Its files are found from any folder."""
    if isinstance(potential, list | tuple):
        return [_portable(term) for term in potential]
    if isinstance(potential, os.PathLike) or (
        isinstance(potential, str) and os.path.isfile(potential) and not potential.isalpha()
    ):
        return os.path.abspath(potential)
    if isinstance(potential, Mapping):
        return {
            key: (_portable if key in ("file", "files") else copy.deepcopy)(value)
            for key, value in potential.items()
        }
    return potential


class Verlitz(Calculator):
    """Energies, forces and stress from any potential of Verlitz.

    `potential` is a model file, a name such as "gold", a dict such as
    `{"kind": "lj", "epsilon": 0.0103, "sigma": 3.405, "cutoff": 8.5}`, or a list of these, which is
    their sum. The keys are device, precision, simd, threads and skin. With an mpi4py
    `communicator`, all ranks hold the same atoms, as usual in ASE, and share the work.

    Unless `precision` is given, it evaluates in double precision, since ASE's tools take finite
    differences, and `md` runs in mixed precision. An FPGA keeps to mixed, as its usual designs do.
    """

    implemented_properties = ["energy", "free_energy", "energies", "forces", "stress"]
    results: dict[str, Any]

    def __init__(
        self,
        potential: _Term | Sequence[_Term],
        *,
        communicator: Any = None,
        **keys: Any,
    ) -> None:
        self.communicator = communicator
        self._state: _State | None = None
        self._turn = threading.Lock()
        self._loaded: tuple[Session, ctypes.c_void_p] | None = None
        super().__init__(potential=potential, **keys)

    def set(self, **keys: Any) -> dict[str, Any]:
        if "potential" in keys:
            keys["potential"] = _portable(keys["potential"])
        self._loaded = self._load({**self.parameters, **keys})
        self.reset()  # a file of the same name may hold another model
        changed: dict[str, Any] = super().set(**keys)
        return changed

    def _load(self, keys: dict[str, Any]) -> tuple[Session, ctypes.c_void_p]:
        potential = keys.pop("potential")
        if keys.get("precision") is None and keys.get("device") not in _FPGAS:
            keys["precision"] = "double"
        session = Session(self.communicator, keys)
        return session, session.load(potential)

    def _handles(self) -> tuple[Session, ctypes.c_void_p]:
        if self._loaded is None:
            self._loaded = self._load(dict(self.parameters))
        return self._loaded

    def __getstate__(self) -> dict[str, Any]:
        """A copy loads the potential for itself, when it first computes."""
        own = {"parameters": type(self.parameters)(self.parameters), "results": dict(self.results)}
        return {**self.__dict__, **own, "_loaded": None, "_turn": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _turn=threading.Lock())

    @property
    def device(self) -> str:
        """Where it computes: "cpu", "cuda", and so on."""
        return str(library.verlitz_device(self._handles()[0].handle).decode())

    @property
    def atoms(self) -> Atoms | None:
        return self._state and self._state.as_atoms()

    @atoms.setter
    def atoms(self, atoms: Atoms | None) -> None:
        self._state = None if atoms is None else _State.of(atoms)

    def check_state(self, atoms: Atoms, tol: float = 0) -> list[str]:
        if self._state is None:
            return list(all_changes)
        pairs = zip(_State._fields, _State.of(atoms), self._state, strict=True)
        return [name for name, now, before in pairs if now != before]

    def get_property(
        self, name: str, atoms: Atoms | None = None, allow_calculation: bool = True
    ) -> Any:
        if name not in self.implemented_properties:
            raise PropertyNotImplementedError(f"{name} property not implemented")
        with self._turn:
            state = self._state if atoms is None else _State.of(atoms)
            if state != self._state:
                self._state, self.results = None, {}
            if name not in self.results:
                if not allow_calculation:
                    return None
                self._evaluate(state)
            result = self.results.get(name)
        if result is None:
            raise PropertyNotImplementedError("stress needs a periodic cell with a volume")
        return result.copy() if isinstance(result, np.ndarray) else result

    def calculate(
        self,
        atoms: Atoms | None = None,
        properties: Sequence[str] = ("energy",),
        system_changes: Sequence[str] = tuple(all_changes),
    ) -> None:
        """Finds all properties at once."""
        with self._turn:
            self._evaluate(self._state if atoms is None else _State.of(atoms))

    def _own_atoms(self, state: _State) -> _c.Atoms:
        struct = state.as_struct()
        if self.communicator is not None and self.communicator.rank > 0:
            struct.count = 0
        return struct

    def _share(self, *arrays: NDArray[Any]) -> None:
        for array in arrays if self.communicator is not None else ():
            self.communicator.Bcast(array)

    def _evaluate(self, state: _State | None) -> None:
        if state is None:
            raise BadInput("the calculator has no atoms")
        self._state, self.results = None, {}
        count = len(state.positions) // 24
        values = np.empty(10 + 4 * count)  # the energy, the virial, the forces and the energies
        start = values.ctypes.data
        session, potential = self._handles()
        session.conclude(
            library.verlitz_evaluate(
                potential,
                ctypes.byref(self._own_atoms(state)),
                start,
                start + 8 * 10,
                start + 8 if any(state.pbc) else None,
                start + 8 * (10 + 3 * count),
            )
        )
        self._share(values)
        self._state = state
        self.results = {
            "energy": values.item(0),
            "free_energy": values.item(0),
            "forces": values[10 : 10 + 3 * count].reshape(count, 3),
            "energies": values[10 + 3 * count :],
        }
        if any(state.pbc) and (volume := _volume(state.cell)) > 0:
            self.results["stress"] = values[1:][_VOIGT] / -volume

    def md(self, atoms: Atoms, **keys: Any) -> dict[str, float]:
        """Runs `verlitz md` with these keys on the atoms, without coming back to Python each step.

        It updates their positions, momenta and cell, and returns the last thermodynamic row. Times
        are in fs and pressures in GPa. Files are written only if there is an `output`.
        """
        keys["precision"] = keys.get("precision") or self.parameters.get("precision") or "mixed"
        state = _State.of(atoms)
        positions = np.array(atoms.positions, float, order="C")
        velocities = np.ascontiguousarray(atoms.get_velocities() * units.fs)
        masses, fixed = np.ascontiguousarray(atoms.get_masses(), float), _fixed_axes(atoms)
        struct, end = self._own_atoms(state), _c.Thermo()
        struct.positions, struct.velocities = address(positions), address(velocities)
        struct.masses, struct.fixed = address(masses), address(fixed)
        with self._turn:
            session, potential = self._handles()
            session.run(
                library.verlitz_md, potential, ctypes.byref(struct), spell(keys), ctypes.byref(end)
            )
        self._share(positions, velocities)
        atoms.cell[:] = np.reshape(struct.cell, (3, 3))
        atoms.positions[:] = positions
        atoms.set_velocities(velocities / units.fs)
        return {field[0]: getattr(end, field[0]) for field in end._fields_}

    def _predict_charges(self, atoms: Atoms | None) -> tuple[NDArray[Any], NDArray[Any]]:
        state = self._state if atoms is None else _State.of(atoms)
        if state is None:
            raise BadInput("the calculator has no atoms")
        count = len(state.positions) // 24
        found = np.empty(count), np.empty((count, 3, 3))
        with self._turn:
            session, potential = self._handles()
            struct = ctypes.byref(self._own_atoms(state))
            status = library.verlitz_charges(potential, struct, *map(address, found))
            if status and library.verlitz_message().endswith(b"predicts no charges"):
                raise PropertyNotImplementedError("the potential predicts no charges")
            session.conclude(status)
        self._share(*found)
        return found

    def get_charges(self, atoms: Atoms | None = None) -> NDArray[Any]:
        """Those that a qNEP model predicts, in e."""
        return self._predict_charges(atoms)[0]

    def get_born_effective_charges(self, atoms: Atoms | None = None) -> NDArray[Any]:
        """Likewise, as [atom, a, b] = ∂P_a/∂r_b."""
        return self._predict_charges(atoms)[1]


def _volume(cell: bytes) -> float:
    a, b, c, d, e, f, g, h, i = memoryview(cell).cast("d")
    return abs(a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g))


def dot_levels(
    atoms: Atoms, count: int = 10, *, spin_orbit: bool = True, vectors: bool = False, **keys: Any
) -> Levels:
    """The levels and densities of a structure of Si, Ge and P, with the keys of `verlitz eig`.

    The array `potential` of the atoms, if there is one, is added to their orbitals, in eV.
    """
    if not isinstance(spin_orbit, bool | np.bool_):  # it sizes the arrays that C fills
        raise BadInput(f"spin_orbit: expected True or False, not {spin_orbit!r}")
    rows = len(atoms) * _ORBITALS * (2 if spin_orbit else 1)
    is_complex = spin_orbit or any(keys.get(key) is not None for key in ("k", "magnetic_field"))
    found = empty_levels(
        count, rows if vectors else None, complex if is_complex else float, len(atoms)
    )
    state, given = _State.of(atoms), atoms.arrays.get("potential")
    potentials = None if given is None else np.ascontiguousarray(given, float).reshape(len(atoms))
    struct = state.as_struct()
    struct.potentials = address(potentials)
    with session_for(None, {**keys, "spin_orbit": spin_orbit}) as (session, text):
        wanted = ctypes.byref(as_struct(found))
        session.run(library.verlitz_dot_levels, session.handle, ctypes.byref(struct), text, wanted)
    return found
