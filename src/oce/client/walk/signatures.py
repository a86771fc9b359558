"""Tells from a file's status whether it has changed since it was read."""

import os
from collections.abc import Iterable
from operator import attrgetter
from typing import Protocol

_identity = attrgetter("st_mode", "st_size", "st_mtime_ns", "st_ctime_ns", "st_ino")


class KnownFolder(Protocol):
    """The files of one folder that an earlier walk listed."""

    @property
    def names(self) -> str:
        """Separated by slashes."""

    @property
    def signatures(self) -> str: ...


def signatures(statuses: Iterable[os.stat_result]) -> str:
    """Separated by spaces. The hash of integers is the same in every process; another Python reads the files again."""
    return " ".join(map(hex, map(hash, map(_identity, statuses))))
