"""Runs any command of the program, which names the files that it writes."""

import importlib.metadata
import itertools
import os
import signal
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TextIO

from verlitz import _c
from verlitz._arrays import Array, Arrays
from verlitz._session import BadInput, Failure, Stopped, as_yaml

if TYPE_CHECKING:
    from ase import Atoms

_OUTPUT, _NOTE = "verlitz: output: ", "verlitz: note: "


class Result(Mapping[str, Array]):
    """The arrays in a command's outputs, by name.

    `files` has each output by its file name, and alone has a name that several outputs use.
    `text` is what the command printed.
    """

    def __init__(self, paths: Sequence[str], text: str) -> None:
        self.files = {Path(path).name: Arrays(path) for path in paths if os.path.isfile(path)}
        self.text = text

    def _holders(self, name: object) -> list[str]:
        return [file for file, arrays in self.files.items() if name in arrays]

    def __getitem__(self, name: str) -> Array:
        holders = self._holders(name)
        if len(holders) == 1:
            return self.files[holders[0]][name]
        if holders:
            raise KeyError(f"{', '.join(holders)} all have {name}; choose one of `files`")
        raise KeyError(f"no output has {name}; they have {', '.join(self) or 'no arrays'}")

    def __contains__(self, name: object) -> bool:
        return len(self._holders(name)) == 1

    def __iter__(self) -> Iterator[str]:
        counts = Counter(name for arrays in self.files.values() for name in arrays)
        return (name for name, count in counts.items() if count == 1)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"<result in {', '.join(self.files) or 'no file'}>"


def _program() -> str:
    folder = Path(__file__).parent
    if relative := (folder / "program-path").read_text():
        return str(folder / relative)
    installed = importlib.metadata.files("verlitz") or []
    return next(str(file.locate()) for file in installed if file.parts[-2:] == ("bin", "verlitz"))


def _with_files(value: Any, new_path: Callable[[], str]) -> Any:
    """Replaces each of ASE's Atoms by the name of a file that holds it, and drops keys of None."""
    if isinstance(value, Mapping):
        return {key: _with_files(item, new_path) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_with_files(item, new_path) for item in value]
    if "ase" in sys.modules and isinstance(value, sys.modules["ase"].Atoms):
        from verlitz.ase import write_atoms

        write_atoms(value, path := new_path())
        return path
    return value


def _collect(stream: IO[str] | None, echo: TextIO | None) -> list[str]:
    lines = []
    for line in stream or ():
        lines.append(line)
        if echo and not line.startswith(_OUTPUT):
            print(line, end="", file=echo, flush=True)
    return lines


def _execute(words: list[str], echo: bool) -> tuple[int, str, list[str]]:
    """Returns the status, the standard output, and the lines of the standard error."""
    with (
        subprocess.Popen(
            words,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="surrogateescape",
        ) as process,
        ThreadPoolExecutor(2) as readers,
    ):
        printed = readers.submit(_collect, process.stdout, sys.stdout if echo else None)
        told = readers.submit(_collect, process.stderr, sys.stderr if echo else None)
        try:
            process.wait()
        except BaseException:
            # A notebook interrupts only Python. Unlike a second SIGINT, this lets the job save.
            process.send_signal(signal.SIGTERM)
            with suppress(KeyboardInterrupt):
                process.wait()
            process.kill()
            raise
    return process.returncode, "".join(printed.result()), told.result()


def run(
    command: str,
    file: "str | os.PathLike[str] | Atoms | None" = None,
    /,
    *,
    launch: Sequence[str] = (),
    echo: bool = False,
    **keys: Any,
) -> Result:
    """Runs `verlitz COMMAND FILE key=value ...`, and returns the arrays in what it writes.

    A value may be a number, text, path, list, dict or array, or ASE's Atoms for a structure; None
    leaves its key out. `launch` goes before the program, as in `["mpirun", "-n", "4"]`. With `echo`
    the command's progress and summary are shown.
    """
    if isinstance(launch, str):
        raise BadInput(f"launch: expected a list of words, such as {launch.split()}")
    if {"\n", "\r"} & set(str(keys.get("output"))):  # the program names one output a line
        raise BadInput("output: the name has a line break")
    with ExitStack() as scratch:
        numbers = itertools.count()

        def new_path() -> str:
            shared = "." if launch else None  # other nodes have other temporary folders
            folder = scratch.enter_context(tempfile.TemporaryDirectory(prefix=".vz", dir=shared))
            return os.path.join(folder, f"atoms{next(numbers)}.xyz")

        given = _with_files(keys, new_path)
        words = [*map(str, launch), _program(), "--name-outputs", command]
        if file is not None:
            name = os.fspath(_with_files(file, new_path))
            looks_like_a_setting = "=" in name or name.startswith(tuple("-[{'\""))
            words.append(os.path.join(".", name) if looks_like_a_setting else name)
        words += [f"{key}={as_yaml(value)}" for key, value in given.items()]
        status, text, told = _execute(words, echo)

    def after(mark: str) -> list[str]:
        return [line[len(mark) :].rstrip("\n") for line in told if line.startswith(mark)]

    for note in after(_NOTE):
        warnings.warn(note, RuntimeWarning, stacklevel=2)
    if status == _c.STOPPED:
        raise Stopped((after("verlitz: ") or [text])[-1])
    if status != 0:
        rest = "".join(line for line in told[-20:] if not line.startswith(_OUTPUT))
        message = "\n".join(after("verlitz: error: ")) or f"{command} ended with {status}: {rest}"
        raise (BadInput if status == _c.BAD_INPUT else Failure)(message)
    return Result(list(dict.fromkeys(after(_OUTPUT))), text)
