"""Verlitz as a library."""

import ctypes
from pathlib import Path

_folder = Path(__file__).parent
_library = ctypes.CDLL(str(_folder / (_folder / "library-path").read_text()))
_library.verlitz_version.restype = ctypes.c_char_p
__version__: str = _library.verlitz_version().decode()
