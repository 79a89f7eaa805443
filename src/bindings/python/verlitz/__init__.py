"""Verlitz from Python: `levels` of a matrix here, and an ASE calculator in `verlitz.ase`."""

from verlitz._c import library as _library
from verlitz._levels import Levels, levels
from verlitz._session import BadInput, Failure

__all__ = ["BadInput", "Failure", "Levels", "levels"]
__version__: str = _library.verlitz_version().decode()
