"""NumPy's .npz files: any arrays of numbers, and nashcheck's own archives, which add a header in JSON."""

import json
import math
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nashcheck.core import limits
from nashcheck.core.destinations import FileKind
from nashcheck.core.errors import InputError, quoted
from nashcheck.core.files import PathLike, naming, refuse_large, replacing

FORMAT = 3
# The name of the first entry, which holds the header's bytes.
HEADER = "nashcheck"
Arrays: TypeAlias = dict[str, NDArray[Any]]
# A header, and the arrays.
Contents: TypeAlias = tuple[dict[str, Any], Arrays]


def archive_kind(kind: str) -> FileKind:
    """For `check_destination`. The header follows zip's and NumPy's own, which are short."""
    return FileKind(kind, rf'PK\x03\x04(?s:.{{,400}}?)\{{"format": \d+, "kind": "{kind}"')


def write_archive(path: PathLike, header: Mapping[str, object], arrays: Mapping[str, NDArray[Any]]) -> None:
    """`header` says what `kind` of thing it is, such as "game". The file is replaced in one step."""
    text = json.dumps({"format": FORMAT, "kind": header["kind"], **header}, allow_nan=False).encode()
    entries: dict[str, Any] = {HEADER: np.array(text), **arrays}
    with naming(path):
        refuse_large(len(text))
        # NumPy's header of each array is within this many bytes.
        refuse_large(sum(array.nbytes + 1024 for array in entries.values()), limits.ARCHIVE_BYTES)
    with replacing(path) as file:
        np.savez(file, **entries)


def read_archive(path: PathLike, kind: str | None = None) -> Contents:
    """The header and the arrays, which hold numbers. Their names, shapes and values are for the caller to check."""
    with _opened(path) as archive:
        if (header := _header(archive)) is None:
            raise InputError(
                f"this archive is not a {kind or 'file'} that nashcheck wrote. If it holds policies, give it after the "
                "game. If it holds a game's arrays, give those to Game or StochasticGame.from_arrays, and `save` that."
            )
        if kind not in (None, header.get("kind")):
            raise InputError(f"this archive holds a {header.get('kind')}. Give one that holds a {kind}.")
        return header, _numbers(archive, limits.ARCHIVE_BYTES)


def checked_array(arrays: Arrays, name: str, shape: tuple[int | None, ...], among: range | None = None) -> NDArray[Any]:
    """One that is not empty: of 32-bit integers `among` some, or else of finite floats. None stands for any length."""
    if (array := arrays.get(name)) is None:
        raise InputError(f"the array {name} is missing. Save the file again.")
    if not array.size or array.ndim != len(shape) or any(map(_differs, shape, array.shape)):
        raise InputError(f"the array {name} has shape {array.shape}, which does not fit. Save the file again.")
    if among is None:
        if array.dtype.kind == "f" and array.itemsize <= 8 and np.isfinite(array).all():
            return np.ascontiguousarray(array, dtype=array.dtype.type)
    elif array.dtype.kind in "iu" and int(array.min()) in among and int(array.max()) in among:
        return np.ascontiguousarray(array, dtype=np.int32)
    wanted = "finite floats" if among is None else f"integers from {among.start} to {among.stop - 1:,}"
    raise InputError(f"the array {name} must hold {wanted}. Save the file again.")


def _differs(wanted: int | None, length: int) -> bool:
    return wanted not in (None, length)


def read_policy_arrays(path: PathLike) -> Arrays:
    """Those of a file that a user saved with NumPy."""
    with _opened(path) as archive:
        if header := _header(archive):
            raise InputError(f"this archive holds a {header.get('kind')}, and no policies. Give it as that.")
        return _numbers(archive, limits.FILE_BYTES)


@contextmanager
def _opened(path: PathLike) -> Iterator[zipfile.ZipFile]:
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                yield archive
        except (InputError, MemoryError):
            raise
        except Exception:  # Damage shows in the zip, in its compression or in an array, each with its own type.
            raise InputError(
                "this is damaged, or is not an archive of numeric arrays. Save it again, with numpy.savez or `save`."
            ) from None


def _header(archive: zipfile.ZipFile) -> dict[str, Any] | None:
    if (name := f"{HEADER}.npy") not in archive.namelist():
        return None
    refuse_large(archive.getinfo(name).file_size)
    header = json.loads(_array(archive, archive.getinfo(name), "S").item())
    if header["format"] != FORMAT:
        raise InputError(
            f"format {quoted(header['format'])} is not known; this release reads archives of format {FORMAT}. "
            "Upgrade nashcheck."
        )
    return dict(header)


def _numbers(archive: zipfile.ZipFile, limit: int) -> Arrays:
    refuse_large(sum(member.file_size for member in archive.infolist()), limit)
    members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
    return {name: _array(archive, member, "fiub") for name, member in members.items() if name != HEADER}


def _array(archive: zipfile.ZipFile, member: zipfile.ZipInfo, kinds: str) -> NDArray[Any]:
    """NumPy allocates whatever an array's header claims, so that is first compared with the size of its entry."""
    with archive.open(member) as file:
        shape, dtype = _claim(file)
        if dtype.kind not in kinds or math.prod(shape) * dtype.itemsize != member.file_size - file.tell():
            raise ValueError(member.filename)
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)


def _claim(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    is_first_version = np.lib.format.read_magic(file) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
    shape, _, dtype = read(file)
    return shape, dtype
