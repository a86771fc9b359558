"""One line of gitignore syntax, matched as git does: against the path itself, and not the folders above it.

pathspec lets a pattern match through a parent, which gives wrong verdicts for folders once `!` is in play.
"""

import re
import sys
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

_FS_ERRORS = sys.getfilesystemencodeerrors()
_TOKEN = re.compile(r"\\.|\[[!^]?+\]?+(?:\[:[a-z]+:\]|\\.|[^\]\\])*+\]|.", re.DOTALL)
_MEMBER = re.compile(r"\[:([a-z]+):\]|(\\.|.)(?:-(\\.|.))?", re.DOTALL)
_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t\n\r",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}


class Segment(NamedTuple):
    """The part of a glob between two slashes."""

    text: str
    regex: str
    is_literal: bool

    @property
    def is_wildcard(self) -> bool:
        return not self.text.strip("*")

    @property
    def is_globstar(self) -> bool:
        return self.is_wildcard and len(self.text) > 1

    def matches(self, name: str) -> bool:
        return re.fullmatch(self.regex, _as_bytes(name) + "/") is not None


class Glob:
    """A compiled pattern. Folder paths end in `/`. Raises ValueError for a pattern that git would never match."""

    def __init__(self, text: str) -> None:
        names, self.folders_only = _split(_as_bytes(text))
        self.segments = list(map(_segment, names))
        self._basename_only = len(self.segments) == 2 and self.segments[0].is_globstar
        self.literal = _longest_literal(names[-1])
        """A prefilter: every name that it matches holds this text. A slash marks the name's start or end."""

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        """Compiled late, since most patterns of an ignore file never pass the prefilter."""
        return _compile(self.segments[-1:] if self._basename_only else self.segments)

    def matches(self, path: str) -> bool:
        if not path.endswith("/"):
            if self.folders_only:
                return False
            path += "/"
        start = path.rfind("/", 0, -1) + 1 if self._basename_only else 0
        return self._regex.fullmatch(_as_bytes(path[start:])) is not None

    def covers(self, path: str) -> bool:
        """Whether it matches the path or a folder above it."""
        return any(map(self.matches, path_prefixes(path)))

    def may_match_below(self, folder: str) -> bool:
        names = folder.split("/")[:-1]
        for segment, name in zip(self.segments, names, strict=False):
            if segment.is_globstar:
                return True
            if not segment.matches(name):
                return False
        return len(self.segments) > len(names)

    def prefix_matches(self, folder: str, depth: int) -> bool:
        """Whether the segments up to and including `depth` match this folder."""
        return _compile(self.segments[: depth + 1]).fullmatch(_as_bytes(folder)) is not None


def covering_regex(text: str) -> re.Pattern[str]:
    """A regex whose `match` accepts a file if the glob matches it or a folder above it.

    For a search's filter, so more lenient than git: `?` is a character and not a byte, a name such as `[id]` also
    matches itself, and a malformed glob is a plain path.
    """
    try:
        names, folders_only = _split(text)
        segments = [
            Segment(name, f"(?=[^/])(?>{re.escape(name)}(?:/|$)|{_name_regex(tokens)}(?:/|$))", False)
            for name, tokens in zip(map("".join, names), names, strict=True)
        ]
    except ValueError:
        return re.compile(f"(?:.*/)?{re.escape(text.strip('/'))}(?:/|$)")
    if segments[-1].is_globstar:
        segments[-1] = Segment("*", "[^/]+(?:/|$)", False)
    return re.compile(_compile(segments).pattern + ("(?<=/)" if folders_only else ""))


def between_slashes(text: str) -> str:
    """`/text/`, with a character for each byte: the form in which to look for a `Glob.literal`."""
    return _as_bytes(f"/{text}/")


def names_matching(globs: Iterable[Glob], names: Collection[str]) -> frozenset[str]:
    """The names that the last segment of some glob matches. No glob matches a file or folder of any other name."""
    listing = between_slashes("/".join(names))
    if not (possible := [glob for glob in globs if glob.literal in listing]):
        return frozenset()
    whole = {glob.literal for glob in possible if glob.segments[-1].is_literal}
    patterns = [(glob.literal, glob.segments[-1]) for glob in possible if glob.literal not in whole]
    return frozenset(
        name
        for name, text in zip(names, map(between_slashes, names), strict=True)
        if text in whole or any(literal in text and last.matches(name) for literal, last in patterns)
    )


def path_prefixes(path: str) -> list[str]:
    """`a/b/c` gives `a/`, `a/b/` and `a/b/c`."""
    return [path[: match.end()] for match in re.finditer("[^/]+/?", path)]


def _as_bytes(text: str) -> str:
    """One character per UTF-8 byte, since git's `?` matches one byte in any locale."""
    return text if text.isascii() else text.encode(errors=_FS_ERRORS).decode("latin-1")


def _split(text: str) -> tuple[list[list[str]], bool]:
    """The tokens of each name in a glob, counted from the root, and whether it matches only folders."""
    tokens = _TOKEN.findall(text)
    while tokens and tokens[-1] == " ":
        tokens.pop()
    names: list[list[str]] = [[]]
    for token in tokens:
        if token in ("/", "\\/"):
            names.append([])
        else:
            names[-1].append(token)
    folders_only = not names[-1]
    if folders_only:
        names.pop()
    if len(names) == 1:
        names.insert(0, ["*", "*"])
    elif names and not names[0]:
        del names[0]
    if not names or not all(names):
        raise ValueError(text)
    return names, folders_only


def _segment(tokens: Sequence[str]) -> Segment:
    is_literal = not any(token[0] in "*?[" for token in tokens)
    return Segment("".join(tokens).encode("latin-1").decode(errors=_FS_ERRORS), _name_regex(tokens) + "/", is_literal)


def _longest_literal(tokens: Sequence[str]) -> str:
    """The longest text without a wildcard in a name's pattern, with a slash on either side of the name."""
    marked = "".join(["\0" if token[0] in "*?[" else token[-1] for token in tokens])
    return max(f"/{marked}/".split("\0"), key=len)


def _name_regex(tokens: Sequence[str]) -> str:
    runs = [""]
    for token in tokens:
        if token == "*":
            runs.append("")
        else:
            runs[-1] += _token_regex(token)
    return _join_runs(runs, "[^/]")


def _compile(segments: Sequence[Segment]) -> re.Pattern[str]:
    runs = [""]
    for segment in segments:
        if segment.is_globstar:
            runs.append("")
        else:
            runs[-1] += segment.regex
    runs[-1] = runs[-1] or "[^/]+/"  # a final `**` is at least one name
    return re.compile(_join_runs(runs, "(?:[^/]+/)"))


def _join_runs(runs: Sequence[str], filler: str) -> str:
    """A regex of fixed runs with any amount of filler between. Atomic groups stop many stars from backtracking."""
    middle = "".join(f"(?>{filler}*?{run})" for run in runs[1:-1])
    return f"{runs[0]}{middle}{filler}*{runs[-1]}" if len(runs) > 1 else runs[0]


def _token_regex(token: str) -> str:
    if token in ("\\", "["):
        raise ValueError(token)
    if token[0] != "[":
        return "[^/]" if token == "?" else re.escape(token[-1])
    negated = token[1] in "!^"
    members = ""
    for name, low, high in _MEMBER.findall(token[2 if negated else 1 : -1]):
        if name and name not in _CLASSES:
            raise ValueError(token)
        members += _CLASSES[name] if name else f"{re.escape(low[-1])}-{re.escape(max(low[-1], high[-1:]))}"
    return f"(?!/)[{'^' if negated else ''}{members}]"
