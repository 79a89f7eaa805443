"""verlitz.h for ctypes."""

import ctypes
import os
from ctypes import c_bool, c_char_p, c_double, c_int, c_int64, c_void_p
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

BAD_INPUT = 2
NO_MPI = -1

Cell = c_double * 9
Periodic = c_bool * 3
Teacher = ctypes.CFUNCTYPE(c_int, c_void_p, c_char_p, c_char_p)
Listener = ctypes.CFUNCTYPE(c_int, c_void_p, c_char_p, c_double)
Product = ctypes.CFUNCTYPE(c_int, c_void_p, c_int, c_void_p, c_void_p)


def _fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Atoms(ctypes.Structure):
    """A c_char_p takes bytes as well as an address."""

    _fields_ = [
        ("count", c_int64),
        *_fields(c_char_p, "numbers positions"),
        ("cell", Cell),
        ("periodic", Periodic),
        *_fields(c_char_p, "velocities masses charges potentials fixed"),
    ]


class Thermo(ctypes.Structure):
    _fields_ = [
        ("step", c_int64),
        *_fields(c_double, "time temperature potential_energy kinetic_energy conserved_energy"),
        *_fields(c_double, "pressure volume"),
    ]


class Levels(ctypes.Structure):
    _fields_ = [("count", c_int), *_fields(c_void_p, "energies residuals vectors densities")]


class Matrix(ctypes.Structure):
    _fields_ = [
        ("rows", c_int64),
        ("is_complex", c_bool),
        *_fields(c_void_p, "starts columns values"),
    ]


class Operator(ctypes.Structure):
    _fields_ = [
        ("rows", c_int64),
        ("is_complex", c_bool),
        ("multiply", Product),
        ("user", c_void_p),
    ]


def address(array: NDArray[Any] | None) -> int | None:
    return None if array is None else array.ctypes.data


def _load() -> ctypes.CDLL:
    folder = Path(__file__).parent
    loaded = ctypes.CDLL(str(folder / (folder / "library-path").read_text()))
    pointer, text = c_void_p, c_char_p
    signatures: dict[str, tuple[Any, ...]] = {
        "message": (text,),
        "version": (text,),
        "open": (c_int, c_int, text, pointer),
        "close": (None, pointer),
        "device": (text, pointer),
        "listen": (None, pointer, Listener, pointer),
        "potential_load": (c_int, pointer, text, pointer),
        "potential_free": (None, pointer),
        "evaluate": (c_int, *[pointer] * 6),
        "md": (c_int, pointer, pointer, text, pointer),
        "learn": (c_int, pointer, text, Teacher, pointer, pointer),
        "charges": (c_int, *[pointer] * 4),
        "dot_levels": (c_int, pointer, pointer, text, pointer),
        "matrix_levels": (c_int, pointer, pointer, text, pointer),
        "operator_levels": (c_int, pointer, pointer, text, pointer),
    }
    for name, (result, *arguments) in signatures.items():
        function = getattr(loaded, f"verlitz_{name}")
        function.restype, function.argtypes = result, arguments
    return loaded


library = _load()

# A child of multiprocessing would wait for OpenMP threads that fork() has not copied.
_OMP_PAUSE_SOFT = 1
os.register_at_fork(before=lambda: library.omp_pause_resource_all(_OMP_PAUSE_SOFT))
