"""Verlitz from Python: `run` for any command, `levels` of a matrix, and `verlitz.ase` for ASE."""

from verlitz._arrays import Arrays, read
from verlitz._c import library as _library
from verlitz._levels import Levels, levels
from verlitz._run import Result, run
from verlitz._session import BadInput, Failure, Stopped

__all__ = ["Arrays", "BadInput", "Failure", "Levels", "Result", "Stopped", "levels", "read", "run"]
__version__: str = _library.verlitz_version().decode()
