"""Walks a tree to list the files to index, with a reason for each skip. It opens only ignore files."""

import os
import stat
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from oce.client.errors import OceError
from oce.client.git import GitFailed, GitListing, enclosing_repository, shared_git_directory
from oce.client.walk.ignore_files import gitignores_above, oceignores_above
from oce.client.walk.options import WalkOptions
from oce.client.walk.patterns import RuleBase, Rules, deciding_rule, excluding_rule, option_rules, read_rules
from oce.client.walk.signatures import KnownFolder, signatures
from oce.contract.admission.exclusions import (
    VERSION_CONTROL_FOLDERS,
    file_exclusion,
    folder_exclusion,
    path_exclusion,
    size_exclusion,
)
from oce.contract.admission.refusals import path_refusal, printable_path, size_refusal
from oce.contract.blobs import BlobPath, well_formed
from oce.contract.globs import names_matching, path_prefixes
from oce.contract.limits import MAX_BLOB_BYTES, MAX_SCOPE_BLOBS
from oce.contract.notebooks import size_limit

_WINDOWS_JUNCTION = 0xA0000003
_size = attrgetter("st_size")
_TO_OVERRIDE = "; to index it, add its path after a ! in .oceignore"
_FOLDER_MARKERS = {
    "pyvenv.cfg": "dependency folder",
    "CACHEDIR.TAG": "cache folder",
    "CMakeCache.txt": "build output folder",
}


class Candidate(NamedTuple):
    path: str
    status: os.stat_result
    explicit: bool
    """The user named it, so no default exclusion applies to its content."""


@dataclass
class WalkResult:
    files: list[Candidate] = field(default_factory=list)
    """The files to index, except those of `unchanged_folders`."""
    unchanged_folders: set[str] = field(default_factory=set)
    """The known folders that have the same files as before. Subfolders do not count."""
    unchanged_files: int = 0
    skipped: dict[str, str] = field(default_factory=dict)
    """Path -> reason. A folder's path ends in `/`."""
    notices: list[str] = field(default_factory=list)
    outside_sparse: list[str] = field(default_factory=list)
    """The outermost folders and the files that a sparse checkout leaves off the disk."""

    @property
    def file_count(self) -> int:
        return len(self.files) + self.unchanged_files


class Folder(NamedTuple):
    """A folder to read, with the rules in force there."""

    prefix: str
    git: GitListing | None = None
    gitignores: Rules = ()
    """Used only where git cannot be asked."""
    oceignores: Rules = ()
    exclusion: str = ""
    """Why this folder, or one above it, would have been left out."""
    overrides: Rules = ()
    """The rules that override that exclusion. Only what they cover is indexed."""
    git_ignored: bool = False
    """Git ignores the whole folder, so its listing says nothing about the files."""
    matched_names: frozenset[str] = frozenset()
    """A prefilter: the names in it that a rule in force may match."""


def walk(
    root: Path, options: WalkOptions, data_dir: Path | None = None, *, known: Mapping[str, KnownFolder] | None = None
) -> WalkResult:
    """`known` has the files of an earlier walk, by their folder's path."""
    return Walker(root, options, data_dir, known or {}).run()


class Walker:
    def __init__(
        self, root: Path, options: WalkOptions, data_dir: Path | None, known: Mapping[str, KnownFolder]
    ) -> None:
        self._known = known
        self._root = root
        self._options = options
        self._data_dir = str(data_dir)
        self._includes = option_rules(options.include, "--include")
        self._excludes = option_rules(options.exclude, "--exclude")
        self._result = WalkResult()
        self._repository = enclosing_repository(root)
        self._stack = [Folder("", oceignores=oceignores_above(root, self._repository) if self._repository else ())]

    def run(self) -> WalkResult:
        root = os.path.join(self._root, "")  # noqa: PTH118 - pathlib is slow, and drops the last separator
        while self._stack:
            folder = self._stack.pop()
            try:
                with os.scandir(root + folder.prefix) as scan:
                    entries = {entry.name: entry for entry in scan}
            except OSError as error:
                if not folder.prefix:
                    raise OceError(f"Cannot read {self._root}: {error.strerror}. Check --root.") from None
                self._skip(folder.prefix, f"cannot be read: {error.strerror}")
                continue
            if entered := self._enter(folder, entries):
                self._visit_all(entered, entries)
            if self._result.file_count > MAX_SCOPE_BLOBS:
                raise OceError(f"{self._root} has more than {MAX_SCOPE_BLOBS:,} files. Narrow it with --exclude.")
        return self._result

    def _enter(self, folder: Folder, entries: dict[str, os.DirEntry[str]]) -> Folder | None:
        """Pick up the rules that this folder adds, unless its contents show that it should be left out."""
        prefix, inherited = folder.prefix, folder
        reason = next((kind + _TO_OVERRIDE for marker, kind in _FOLDER_MARKERS.items() if marker in entries), None)
        if reason and folder.git and folder.git.tracks_files_in(prefix[:-1]):
            reason = None
        if ".git" in entries and shared_git_directory(self._root / prefix):
            reason = "another worktree; search it with --root"
        if prefix and reason:
            if not (overrides := self._overrides(folder, prefix)):
                self._skip(prefix, reason)
                return None
            folder = folder._replace(exclusion=reason, overrides=overrides)
        if ".git" in entries:
            folder = self._with_git_listing(folder, self._root / prefix)
        elif self._repository and not prefix:
            folder = self._with_git_listing(folder, self._repository)
        if not folder.git and self._options.follow_gitignore and _is_plain_file(entries.get(".gitignore")):
            rules = read_rules(self._root / prefix / ".gitignore", RuleBase(prefix), strict=False)
            folder = folder._replace(gitignores=(*rules, *folder.gitignores))
        if ".oceignore" in entries and entries[".oceignore"].is_file():
            rules = read_rules(self._root / prefix / ".oceignore", RuleBase(prefix), strict=True)
            folder = folder._replace(oceignores=(*rules, *folder.oceignores))
        if folder.git and folder.git is not inherited.git:
            self._add_outside_sparse(folder, folder.git.skip_worktree)
        globs = [rule.glob for rule in (*self._excludes, *folder.oceignores, *folder.gitignores)]
        return folder._replace(matched_names=names_matching(globs, entries))

    def _add_outside_sparse(self, folder: Folder, paths: Sequence[str]) -> None:
        """Record what is absent, unless it would not have been indexed anyway."""
        exists = cache(lambda path: os.path.lexists(self._root / path))
        absent = ""
        for path in (folder.prefix + path for path in paths):
            if absent.endswith("/") and path.startswith(absent):
                continue
            if path_refusal(path) or path_exclusion(path) or (self._includes and not self._is_included(path)):
                continue
            absent = next((prefix for prefix in path_prefixes(path) if not exists(prefix)), "")
            if absent and not self._excluded_by_user(folder, absent):
                self._result.outside_sparse.append(printable_path(well_formed(absent)))

    def _with_git_listing(self, folder: Folder, repository: Path) -> Folder:
        here = self._root / folder.prefix
        folder = folder._replace(git=None, gitignores=(), git_ignored=False)
        try:
            listing = GitListing.of(here, folder.prefix)
        except GitFailed as failure:
            listing = None
            self._result.notices.append(
                f"Git could not list {here} ({failure.reason}). Its ignore files were read directly, so a tracked "
                "file that they match is left out. Run `git status` there for the remedy."
            )
        if not self._options.follow_gitignore or (listing and not listing.is_empty):
            return folder._replace(git=listing)
        rules, is_ignored = gitignores_above(here, repository, folder.prefix)
        return folder._replace(git=None if is_ignored else listing, gitignores=rules)

    def _visit_all(self, folder: Folder, entries: dict[str, os.DirEntry[str]]) -> None:
        """Visit a folder's entries. Its known files are passed over if none has changed and none is new."""
        unchanged, listed = self._unchanged_files(folder, entries), len(self._result.files)
        for name in sorted(entries.keys() - unchanged):
            self._visit(folder, entries[name])
        if len(self._result.files) > listed:
            for name in unchanged:
                self._visit(folder, entries[name])
        elif unchanged:
            self._result.unchanged_folders.add(folder.prefix)
            self._result.unchanged_files += len(unchanged)

    def _unchanged_files(self, folder: Folder, entries: dict[str, os.DirEntry[str]]) -> list[str]:
        """The names of the folder's known files, if all are as they were and today's rules admit them; else none."""
        known = self._known.get(folder.prefix)
        # With --include, the history is filtered by the whole list of files.
        if not known or self._options.include or folder.exclusion:
            return []
        names = known.file_names.split("/")
        try:
            statuses = [entries[name].stat(follow_symlinks=False) for name in names]
        except (KeyError, OSError):
            return []
        if signatures(statuses) != known.signatures or max(map(_size, statuses)) > self._options.max_file_bytes:
            return []
        git = folder.git if self._options.follow_gitignore else None
        if git and not all(git.keeps(folder.prefix + name) for name in names):
            return []
        for path in (folder.prefix + name for name in folder.matched_names.intersection(names)):
            if (
                self._excluded_by_user(folder, path)
                or self._ignored_by_git(folder, path)
                or self._overrides(folder, path)
            ):
                return []
        return names

    def _visit(self, folder: Folder, entry: os.DirEntry[str]) -> None:
        path = folder.prefix + entry.name
        if entry.name in VERSION_CONTROL_FOLDERS:
            return
        try:
            status = entry.stat(follow_symlinks=False)
        except OSError as error:
            self._skip(path, f"cannot be read: {error.strerror}")
            return
        if stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _WINDOWS_JUNCTION:
            self._skip(path, "symbolic link; links are never followed")
        elif stat.S_ISDIR(status.st_mode):
            self._visit_folder(folder, entry, f"{path}/")
        else:
            self._visit_file(folder, path, status)

    def _visit_file(self, folder: Folder, path: str, status: os.stat_result) -> None:
        explicit = bool(self._overrides(folder, path))
        reason = self._excluded_by_user(folder, path) or _file_refusal(path, status)
        if not reason and self._includes and not self._is_included(path):
            reason = "not matched by --include"
        if not reason and not explicit:
            if excluded := self._ignored_by_git(folder, path) or file_exclusion(path):
                reason = excluded + _TO_OVERRIDE
            elif too_large := size_exclusion(status.st_size, size_limit(path, self._options.max_file_bytes)):
                reason = f"{too_large}; raise it with --max-file-bytes"
        if reason:
            self._skip(path, reason)
        else:
            self._result.files.append(Candidate(path, status, explicit))

    def _visit_folder(self, folder: Folder, entry: os.DirEntry[str], path: str) -> None:
        reason = "oce's own data directory" if entry.path == self._data_dir else self._excluded_by_user(folder, path)
        if reason:
            self._skip(path, reason)
            return
        tracked = bool(folder.git and folder.git.tracks_files_in(path[:-1]))
        excluded = folder_exclusion(folder.prefix.split("/"), entry.name, lambda: self._list_folder(path), tracked)
        ignored = self._ignored_by_git(folder, path)
        if not (reason := excluded or ignored):
            self._stack.append(folder._replace(prefix=path))
        elif overrides := self._overrides(folder, path):
            reopened = folder._replace(prefix=path, exclusion=reason + _TO_OVERRIDE, overrides=overrides)
            self._stack.append(reopened._replace(git_ignored=True) if ignored else reopened)
        elif excluded or _has_files(entry.path):  # git lists no empty folder, ignored or not
            self._skip(path, reason + _TO_OVERRIDE)

    def _list_folder(self, path: str) -> list[str]:
        """The names in a folder. Those of subfolders end in `/`."""
        try:
            with os.scandir(self._root / path) as scan:
                return [f"{entry.name}/" if entry.is_dir(follow_symlinks=False) else entry.name for entry in scan]
        except OSError:
            return []  # reported if the walk enters it

    def _excluded_by_user(self, folder: Folder, path: str) -> str | None:
        if rule := excluding_rule(self._excludes, path):
            return f"excluded by {rule.label}; `oce index --reset` forgets it"
        if rule := excluding_rule(folder.oceignores, path):
            return f"excluded by {rule.label}"
        if folder.exclusion and not any(rule.reaches(path) for rule in folder.overrides):
            return folder.exclusion
        return None

    def _is_included(self, path: str) -> bool:
        for prefix in reversed(path_prefixes(path)):
            if rule := deciding_rule(self._includes, prefix):
                return not rule.negated
        return False

    def _ignored_by_git(self, folder: Folder, path: str) -> str | None:
        if not self._options.follow_gitignore or folder.git_ignored:
            return None
        if folder.git:
            return None if folder.git.keeps(path.rstrip("/")) else "ignored by git"
        if path.rstrip("/").rpartition("/")[2] not in folder.matched_names:
            return None
        rule = excluding_rule(folder.gitignores, path)
        return f"ignored by {rule.label}" if rule else None

    def _overrides(self, folder: Folder, path: str) -> Rules:
        """The rules that name this path, and so override a default exclusion.

        A wildcard with another purpose does not count: in `--include` it narrows the walk, and after an `.oceignore`
        rule that hides the path it only cancels that rule.
        """
        if not (self._includes or folder.oceignores):
            return ()
        includes = [rule for rule in self._includes if not rule.negated]
        negations = [rule for rule in folder.oceignores if rule.negated]
        wildcards = bool(negations) and not any(rule.matches(path) for rule in folder.oceignores if not rule.negated)
        if path.endswith("/"):
            includes = [rule for rule in includes if rule.names_folder(path, wildcards=True)]
            return includes + [rule for rule in negations if rule.names_folder(path, wildcards=wildcards)]
        includes = [rule for rule in includes if rule.names_file(path, wildcards=False)]
        return includes + [rule for rule in negations if rule.names_file(path, wildcards=wildcards)]

    def _skip(self, path: str, reason: str) -> None:
        self._result.skipped[printable_path(well_formed(path))] = reason


def _file_refusal(path: str, status: os.stat_result) -> str | None:
    if not stat.S_ISREG(status.st_mode):
        return "not a regular file"
    if well_formed(path) != path or BlobPath.parse(path).file != path:
        return "its name is not UTF-8, or would be read as another path; rename the file"
    return path_refusal(path) or size_refusal(status.st_size, size_limit(path, MAX_BLOB_BYTES))


def _is_plain_file(entry: os.DirEntry[str] | None) -> bool:
    return entry is not None and entry.is_file(follow_symlinks=False)


def _has_files(folder: str) -> bool:
    return any(files for _, _, files in os.walk(folder))
