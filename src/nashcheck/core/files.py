"""Reading and writing users' files, with errors that name the file."""

import os
import secrets
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

from nashcheck.core import limits
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import NUMBER

PathLike: TypeAlias = str | os.PathLike[str]


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Turns whatever goes wrong with a file into an InputError that starts with its name."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: this is not UTF-8 text. Save it again as UTF-8, or arrays as .npz.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. Check the path.") from None


def refuse_large(size: int, limit: int | None = None) -> None:
    if size > (limit := limit or limits.FILE_BYTES):
        raise InputError(f"the file is past the limit of {limit // 2**20:,} MiB. Use a smaller one.")


def refuse_large_archive(path: PathLike) -> None:
    """A zip archive counts at its unpacked size."""
    with zipfile.ZipFile(path) as archive:
        refuse_large(sum(member.file_size for member in archive.infolist()))


def read_text(path: PathLike) -> str:
    refuse_large(os.path.getsize(path))
    with open(path, encoding="utf-8-sig") as file:
        text = file.read(limits.FILE_BYTES + 1)
    refuse_large(len(text))
    return text


def inert(text: str) -> str:
    """Keeps a spreadsheet from running a name as a formula."""
    return f"'{text}" if text.lstrip()[:1] in tuple("=+-@") and not NUMBER.fullmatch(text) else text


def write_text(path: PathLike, text: str) -> None:
    write_bytes(path, text.encode(errors="backslashreplace"))


def write_bytes(path: PathLike, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Replaces the file in one step, so that a failed write loses nothing."""
    target = Path(path).resolve()
    draft = target.with_name(f".nashcheck-{secrets.token_hex(4)}.tmp")
    with naming(path):
        try:
            with open(draft, "wb") as file:
                yield file
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
