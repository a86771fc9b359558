"""Tells from a file's status whether it has changed since it was read."""

import os
from collections.abc import Iterable
from operator import attrgetter
from typing import Protocol

_identity = attrgetter("st_mode", "st_size", "st_mtime_ns", "st_ctime_ns", "st_ino")


class KnownFolder(Protocol):
    """The files of one folder that an earlier walk listed."""

    @property
    def file_names(self) -> str:
        """Their names, separated by slashes."""

    @property
    def signatures(self) -> str:
        """Their `signatures`, in the same order."""


def signatures(statuses: Iterable[os.stat_result]) -> str:
    """A hash of each file's size, times and inode, separated by spaces."""
    # The hash of integers is the same in every process. Under another Python, the files are just read again.
    return " ".join(map(hex, map(hash, map(_identity, statuses))))
