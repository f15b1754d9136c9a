"""Paths as a stranger may see them: with nothing of the folders on their author's machine."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from typing import cast

_OF_WINDOWS = r"[A-Za-z]:[\\/]|\\\\+(?=[\w.?])"
_START = re.compile(rf"(?:file://|(?<![\w.~/\\)\]<]))(?P<root>{_OF_WINDOWS}|~[\w.-]*[\\/]|\.\.[\\/]|/(?=[\w.]))")
# The rest of a path that has no quotes. A folder's name may have a few spaces, and the last name has none.
_LETTER = r"""(?:[^\s\\/'"`,;:()<>\[\]{}]|\b'\b)"""
_REST = re.compile(rf"(?:(?:{_LETTER}+|[\w'-]+(?: [\w(-][\w'()-]*){{1,3}})[\\/]+)*{_LETTER}*")
# One argument of a command: a setting, a file, or file.py:Name.
_ARGUMENT = re.compile(r"([\w.]+=)?([^=]*?|[/~].*?)((?<=\.py):\w+)?", re.DOTALL)


def _is_private(text: str) -> bool:
    """Whether it is a path that says where things are on a machine, and not a name such as /bet/raise."""
    if re.match(rf"{_OF_WINDOWS}|~[\w.-]*[\\/]", text) or ".." in re.split(r"[\\/]", text)[:-1]:
        return True
    top = re.match(r"/+([^/]+)/", text)
    is_known = top and (top[1] in ("home", "Users") or os.path.isdir(f"/{top[1]}"))
    return bool(is_known or re.fullmatch(r"/.*\.[A-Za-z]\w*", text))


def portable(path: str) -> str:
    """The way to it from the current folder if it lies below, and else its name alone."""
    if os.name != "nt" and (re.match(_OF_WINDOWS, path) or re.match(r"(~[\w.-]*|\.\.)\\", path)):
        return PureWindowsPath(path).name
    here, home = Path.cwd(), Path(os.path.expanduser("~"))
    full = Path(os.path.abspath(os.path.expanduser(path)))
    if full == home or full.parent in (Path("/home"), Path("/Users")):
        return "~"
    # From above the home folder, the way down would spell the user's name.
    if here not in (*home.parents, Path(here.anchor)):
        for spelling in (full, Path(os.path.realpath(full.parent), full.name)):
            if spelling.is_relative_to(here):
                return spelling.relative_to(here).as_posix()
    return full.name


def without_paths(text: str) -> str:
    """For an error's text or an object's repr, in which paths can only be recognised by their look."""
    parts, end = [], 0
    while found := _START.search(text, end):
        start, last = found.start("root"), found.end()
        # A folder that exists may have any character in its name.
        while (slash := text.find(os.sep, last)) > 0 and os.path.isdir(text[start:slash]):
            last = slash + 1
        closing = text.find(text[start - 1], last) if start and text[start - 1] in "'\"" else -1
        last = closing if closing > 0 else cast(re.Match[str], _REST.match(text, last)).end()
        path = text[start:last]
        parts.append(text[end : found.start()] + portable(path) if _is_private(path) else text[end:last])
        end = last
    return "".join([*parts, text[end:]])


def shortened(argument: str) -> str:
    return renaming([argument]).get(argument, argument)


def renaming(arguments: Iterable[str]) -> dict[str, str]:
    """What a report shows for each argument that has a private path. Those that would look alike get numbers."""
    parts = {}
    for argument in arguments:
        found = _ARGUMENT.fullmatch(argument)
        if found and _is_private(found[2]):
            parts[argument] = (found[1] or "", portable(found[2]) + (found[3] or ""))
        else:
            parts[argument] = ("", without_paths(argument))
    alike, seen = Counter(parts.values()), Counter[tuple[str, str]]()
    renamed = {}
    for argument, (setting, name) in parts.items():
        if setting + name != argument:
            seen[setting, name] += 1
            renamed[argument] = setting + f"{seen[setting, name]}/" * (alike[setting, name] > 1) + name
    return renamed
