"""Walks a commit's tree with the working tree's rules, so that a revision is admitted as its checkout would be."""

import os
import stat
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple, cast

from oce.client.errors import OceError
from oce.client.git import GitListing, TreeEntry
from oce.client.walk.options import WalkOptions
from oce.client.walk.patterns import RuleBase, parse_ignore_file, read_rules
from oce.client.walk.working_tree import Folder, Walker, WalkResult
from oce.contract.decoding import NotText, decode_text


def walk_commit(
    root: Path, options: WalkOptions, entries: Mapping[str, TreeEntry], read: Callable[[str], bytes]
) -> WalkResult:
    """`entries` are the tree's files by path, and `read` gives an object's content."""
    return _CommitWalker(root, options, entries, read).run()


class _Entry(NamedTuple):
    """The part of `os.DirEntry` that the walker uses."""

    name: str
    mode: int
    size: int = 0
    path: str = ""

    def stat(self, *, follow_symlinks: bool) -> os.stat_result:
        return os.stat_result((self.mode, 0, 0, 0, 0, 0, self.size, 0, 0, 0))


class _CommitWalker(Walker):
    def __init__(
        self, root: Path, options: WalkOptions, entries: Mapping[str, TreeEntry], read: Callable[[str], bytes]
    ) -> None:
        super().__init__(root, options, None, {})
        self._entries = entries
        self._read = read
        self._folders: dict[str, dict[str, _Entry]] = defaultdict(dict)
        for path, (mode, _, size) in entries.items():
            while path:
                path, slash, name = path.rpartition("/")
                self._folders[path + slash][name] = _Entry(name, mode, size)
                mode, size = stat.S_IFDIR, 0
        tracked = GitListing("", b"".join(b"H %s\0" % os.fsencode(path) for path in entries))
        self._stack = [self._stack[0]._replace(git=tracked)]

    def run(self) -> WalkResult:
        while self._stack:
            folder = self._with_ignore_files(self._stack.pop())
            for entry in self._folders[folder.prefix].values():
                self._visit(folder, cast("os.DirEntry[str]", entry))
        return self._result

    def _list_folder(self, path: str) -> list[str]:
        return [f"{name}/" if stat.S_ISDIR(entry.mode) else name for name, entry in self._folders[path].items()]

    def _with_ignore_files(self, folder: Folder) -> Folder:
        """Add the folder's `.oceignore` rules. The working tree's outrank the revision's own: hidden stays hidden."""
        path, base = f"{folder.prefix}.oceignore", RuleBase(folder.prefix)
        rules = [*read_rules(self._root / path, base, strict=True)] if os.path.isfile(self._root / path) else []  # noqa: PTH113 - never raises
        if (own := self._entries.get(path)) and stat.S_ISREG(own.mode):
            try:
                text = decode_text(self._read(own.object_id))
            except NotText as error:
                raise OceError(f"The committed {path} cannot be read ({error}), so what it hides is unknown.") from None
            rules += parse_ignore_file(text, path, base, strict=True)
        return folder._replace(oceignores=(*rules, *folder.oceignores))
