"""The arrays in a file that Verlitz wrote: HDF5, extended XYZ, or a table."""

import csv
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from verlitz._session import Failure

Array: TypeAlias = NDArray[Any]

_SMALL = 32 << 20  # bytes that are read at once, so that they outlast their file
_COLUMN_TYPES = {"R": float, "I": int, "S": str}


def _numbers_if_possible(words: Any) -> Array:
    for kind in int, float:
        try:
            return np.array(words, str).astype(kind)
        except (ValueError, OverflowError):
            pass
    return np.array(words, str)


def _joined(parts: dict[int, Array], lengths: list[int]) -> Array:
    """Joins the parts of all frames. A frame without one gets its `lengths` of NaN or empty text.

    Parts of different widths, as of custom data that differ by frame, stay apart.
    """
    if len({part.shape[1:] for part in parts.values()}) > 1:
        return np.fromiter(map(parts.get, range(len(lengths))), object)
    some = next(iter(parts.values()))
    blank = "" if some.dtype.kind == "U" else np.nan
    return np.concatenate(
        [
            parts[frame] if frame in parts else np.full((length, *some.shape[1:]), blank)
            for frame, length in enumerate(lengths)
        ]
    )


def _pair_value(text: str) -> Array:
    """With a first axis of one frame."""
    value = _numbers_if_possible(text.split())
    if value.dtype.kind == "U":
        value = value == "T" if set(value) <= {"T", "F"} else np.array([text])
    return value.reshape(1, *{1: (), 9: (3, 3)}.get(value.size, value.shape))


def _read_xyz(path: Path) -> dict[str, Array]:
    counts: list[int] = []
    pairs: dict[str, dict[int, Array]] = defaultdict(dict)  # by name and frame
    columns: dict[str, dict[int, Array]] = defaultdict(dict)
    with path.open(errors="replace") as lines:
        for frame, count in enumerate(map(int, lines)):
            counts.append(count)
            found = re.findall(r'([^\s=]+)=(?:"((?:\\.|[^"\\])*)"|(\S+))', next(lines))
            texts = {
                key: re.sub(r'\\(["\\])', r"\1", quoted) or bare for key, quoted, bare in found
            }
            layout = texts.pop("Properties", "species:S:1:pos:R:3").split(":")
            for key, text in texts.items():
                pairs[key][frame] = _pair_value(text)
            fields = [
                (name, _COLUMN_TYPES[kind] if kind in "RI" else object, (int(width),))
                for name, kind, width in zip(layout[::3], layout[1::3], layout[2::3], strict=True)
            ]
            rows = list(itertools.islice(lines, count))
            table = np.loadtxt(rows, fields, comments=None, quotechar='"', ndmin=1)
            for (name, _, width), kind in zip(fields, layout[1::3], strict=True):
                column = table[name][:, 0] if width == (1,) else table[name]
                columns[name][frame] = (
                    column == "T" if kind == "L" else column.astype(_COLUMN_TYPES[kind])
                )
    arrays = {"atom_counts": np.array(counts)}
    arrays |= {name: _joined(parts, counts) for name, parts in columns.items()}
    for name, parts in pairs.items():
        arrays[f"frame/{name}" if name in arrays else name] = _joined(parts, [1] * len(counts))
    return arrays


def _read_table(path: Path) -> dict[str, Array]:
    first, *lines = path.read_text(errors="replace").splitlines()
    names, rows = first.split()[1:], [line.split() for line in lines if not line.startswith("#")]
    return dict(zip(names, np.array(rows, float).reshape(-1, len(names)).T, strict=True))


def _read_csv(path: Path) -> dict[str, Array]:
    lines = path.read_text(errors="replace").splitlines()
    columns = zip(*csv.reader(line for line in lines if not line.startswith("#")), strict=True)
    return {name: _numbers_if_possible([word or "nan" for word in rest]) for name, *rest in columns}


def _dataset(dataset: Any) -> Array:
    return np.asarray(dataset.asstr()[()] if dataset.dtype.kind == "O" else dataset[()])


def _open_hdf5(path: Path) -> Any:
    import h5py  # not before it is needed, since it brings an HDF5 of its own

    return h5py.File(path, "r")


def _walk(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Unlike h5py's visit(), it gives a dataset under each of its names."""
    for name, member in group.items():
        if hasattr(member, "items"):
            yield from _walk(member, f"{prefix}{name}/")
        else:
            yield prefix + name, member


def _read_hdf5(path: Path) -> dict[str, Array | None]:
    """Takes the smallest datasets first, and leaves None for those that wait until asked for."""
    with _open_hdf5(path) as file:
        datasets = dict(_walk(file))
        arrays: dict[str, Array | None] = dict.fromkeys(datasets)
        room = _SMALL
        for name in sorted(datasets, key=lambda name: datasets[name].nbytes):
            room -= datasets[name].nbytes
            arrays[name] = _dataset(datasets[name]) if room >= 0 else None
        return {name: np.asarray(value) for name, value in file.attrs.items()} | arrays


def _stamp(path: Path) -> tuple[int, int, int] | None:
    status = path.stat() if path.exists() else None
    return status and (status.st_ino, status.st_size, status.st_mtime_ns)


class Arrays(Mapping[str, Array]):
    """The arrays of one file, by name. A file of another kind, such as a picture, has none."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self._stamp = _stamp(self.path)
        self._arrays: dict[str, Array | None] | None = None
        with self.path.open("rb") as file:
            self._head = file.read(1 << 16)
        if self._is_hdf5() or self.path.stat().st_size <= _SMALL:
            self._contents()

    def _is_hdf5(self) -> bool:
        return self._head.startswith(b"\x89HDF")

    def _check_unchanged(self) -> None:
        if _stamp(self.path) != self._stamp:
            raise Failure(f"{self.path} has been changed or removed before this array was read")

    def _contents(self) -> dict[str, Array | None]:
        if self._arrays is None:
            self._check_unchanged()
            if self._is_hdf5():
                self._arrays = _read_hdf5(self.path)
            elif re.match(rb"\d+\n.*\bProperties=", self._head):
                self._arrays = dict(_read_xyz(self.path))
            elif re.match(rb"#.*\n#.*\n# Verlitz table ", self._head):
                self._arrays = dict(_read_table(self.path))
            else:
                self._arrays = dict(_read_csv(self.path)) if self.path.suffix == ".csv" else {}
        return self._arrays

    def __getitem__(self, name: str) -> Array:
        arrays = self._contents()
        array = arrays[name]
        if array is None:
            self._check_unchanged()
            with _open_hdf5(self.path) as file:
                array = arrays[name] = _dataset(file[name])
        return array

    def __contains__(self, name: object) -> bool:
        return name in self._contents()

    def __iter__(self) -> Iterator[str]:
        return iter(self._contents())

    def __len__(self) -> int:
        return len(self._contents())

    def __repr__(self) -> str:
        return f"<arrays of {self.path}>"


def read(path: str | os.PathLike[str]) -> Arrays:
    """The arrays of a file that a command has written earlier."""
    return Arrays(path)
