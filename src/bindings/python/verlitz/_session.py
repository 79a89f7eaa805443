"""Sessions, their keys and their errors."""

import ctypes
import json
import os
import signal
import threading
import warnings
import weakref
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from verlitz import _c
from verlitz._c import library

SESSION_KEYS = ("device", "precision", "simd", "threads", "skin")


class BadInput(ValueError):
    """The input was refused."""


class Failure(RuntimeError):
    """The computation began, and failed."""


class Stopped(Failure):
    """The command stopped early, and `resume=True` continues it."""


def check(status: int) -> None:
    if status:
        message = library.verlitz_message().decode(errors="replace")
        raise (BadInput if status == _c.BAD_INPUT else Failure)(message)


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, range):
        return list(value)
    if not hasattr(value, "tolist"):
        raise BadInput(f"expected a number, text, path, list, dict or array, not {value!r}")
    return value.tolist()


def as_yaml(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=_plain)


def spell(keys: Mapping[str, Any]) -> bytes:
    given = (f"{key}={as_yaml(value)}" for key, value in keys.items() if value is not None)
    return os.fsencode(" ".join(given))


class Session:
    """Closes itself, with what it has loaded, when it is no longer referred to."""

    def __init__(self, communicator: Any, keys: Mapping[str, Any]) -> None:
        self.handle = ctypes.c_void_p()
        self.errors: list[BaseException] = []  # that could not pass through C
        ranks = _c.NO_MPI if communicator is None else communicator.py2f()
        check(library.verlitz_open(ranks, spell(keys), ctypes.byref(self.handle)))
        self._owned = ExitStack()
        self._owned.callback(library.verlitz_close, self.handle)
        self.close = weakref.finalize(self, self._owned.close)
        self._notes: list[str] = []
        notes, errors = self._notes, self.errors  # the listener must not keep the session alive

        def listen(_user: None, note: bytes | None, _progress: float) -> int:
            if note:
                notes.append(note.decode(errors="replace"))
            return len(errors)

        self._listener = _c.Listener(listen)
        library.verlitz_listen(self.handle, self._listener, None)

    def load(self, potential: str | dict[str, Any] | list[Any]) -> ctypes.c_void_p:
        name = potential if isinstance(potential, str) else as_yaml(potential)
        handle = ctypes.c_void_p()
        check(library.verlitz_potential_load(self.handle, os.fsencode(name), ctypes.byref(handle)))
        self._owned.callback(library.verlitz_potential_free, handle)
        return handle

    def run(self, function: Any, *arguments: Any) -> None:
        """Makes a long call. Its notes become warnings, and Ctrl-C stops it."""
        with self._deferring_interrupts():
            status = function(*arguments)
        errors, self.errors[:] = self.errors[:], []
        if errors:
            self._notes.clear()
            raise errors[0]
        self.conclude(status)

    def conclude(self, status: int) -> None:
        """Turns a call's notes into warnings, and its failure into an exception."""
        while self._notes:
            warnings.warn(self._notes.pop(0), RuntimeWarning, stacklevel=4)
        check(status)

    @contextmanager
    def _deferring_interrupts(self) -> Iterator[None]:
        """ctypes would print and drop a KeyboardInterrupt that is raised in a callback."""
        is_main = threading.current_thread() is threading.main_thread()
        if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return
        signal.signal(signal.SIGINT, lambda *_: self.errors.append(KeyboardInterrupt()))
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)
