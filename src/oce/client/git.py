"""Runs git, and reads its objects, file listings and ignore files."""

import io
import os
import subprocess
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from oce.client.errors import OceError
from oce.contract.batches import sized_batches
from oce.contract.limits import MIB

# Set inside git's hooks, where they would point every command at the hook's repository.
_REDIRECTING_VARIABLES = frozenset({"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"})
_BATCH_BYTES = 16 * MIB


class GitFailed(OceError):
    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason


class TreeEntry(NamedTuple):
    mode: int
    object_id: str
    size: int
    """-1 if unknown."""


def run_git(folder: Path, *arguments: str, given: bytes = b"") -> bytes | None:
    """The output, or None if git is missing or refuses."""
    try:
        return git_output(folder, *arguments, given=given)
    except GitFailed:
        return None


def git_output(
    folder: Path,
    *arguments: str,
    given: bytes = b"",
    settings: Sequence[str] = (),
    variables: Mapping[str, str] | None = None,
    seconds: float | None = None,
) -> bytes:
    """Git's output, with `given` as its input, extra `-c` settings, extra environment variables and a time limit."""
    environment = {name: value for name, value in os.environ.items() if name not in _REDIRECTING_VARIABLES}
    environment.update(variables or {})
    # With fsmonitor on, a repository's own configuration could run a program.
    options = [word for setting in ("core.fsmonitor=false", *settings) for word in ("-c", setting)]
    command = ["git", "--no-optional-locks", "--literal-pathspecs", *options, *arguments]
    try:
        done = subprocess.run(command, cwd=folder, env=environment, input=given, capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        reason = f"git took more than {seconds:.0f} s"
        raise GitFailed(f"git {arguments[0]} was stopped in {folder}: {reason}.", reason) from None
    except OSError as error:
        message = f"Cannot run git in {folder}: {error.strerror}. Check the folder, and install git."
        raise GitFailed(message, f"cannot run git: {error.strerror}") from None
    if done.returncode:
        first_line = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        reason = first_line.removeprefix("fatal: ") or f"status {done.returncode}"
        raise GitFailed(f"git {arguments[0]} failed in {folder} ({reason}). Check the repository.", reason)
    return done.stdout


def is_partial_clone(folder: Path) -> bool:
    return bool(run_git(folder, "config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$"))


def list_tree(git: Callable[..., bytes], *arguments: str) -> dict[str, TreeEntry]:
    """The files of `git ls-tree -r ARGUMENTS`, by path. Sizes need `--long`."""
    entries = {}
    for entry in git("ls-tree", "-r", "-z", *arguments).split(b"\0")[:-1]:
        details, _, path = entry.partition(b"\t")
        mode, _, object_id, *rest = details.decode().split()
        size = int(rest[0]) if rest and rest[0].isdigit() else -1
        entries[os.fsdecode(path)] = TreeEntry(int(mode, 8), object_id, size)
    return entries


def read_blobs(git: Callable[..., bytes], entries: Iterable[TreeEntry]) -> Iterator[bytes]:
    """The content of each entry, whose size must be known. Read in batches, to bound memory."""
    for batch in sized_batches(entries, lambda entry: entry.size, _BATCH_BYTES, sys.maxsize):
        object_ids = "".join(f"{entry.object_id}\n" for entry in batch)
        stream = io.BytesIO(git("cat-file", "--batch", given=object_ids.encode()))
        for entry in batch:
            stream.readline()
            yield stream.read(entry.size + 1)[:-1]


def enclosing_repository(start: Path) -> Path | None:
    return next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), None)


def shared_git_directory(folder: Path) -> Path | None:
    """The git directory of a linked worktree's main checkout; None for any other folder, even a submodule."""
    pointer = _follow_pointer(folder / ".git") / "commondir"
    return Path(os.path.realpath(_follow_pointer(pointer))) if os.path.lexists(pointer) else None


def exclude_files(repository: Path) -> list[Path]:
    """The repository's and the user's own ignore files, strongest first. Found even if git refuses the repository."""
    shared = shared_git_directory(repository) or _follow_pointer(repository / ".git")
    setting = ("--path", "--get", "core.excludesFile")
    chosen = run_git(repository, "config", "--file", str(shared / "config"), *setting)
    chosen = chosen or run_git(repository, "config", *setting)
    settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")  # noqa: PTH111 - never raises
    users = repository / os.fsdecode(chosen).rstrip("\n") if chosen else Path(settings, "git/ignore")
    return [file for file in (shared / "info/exclude", users) if os.path.isfile(file)]  # noqa: PTH113 - likewise


def _follow_pointer(pointer: Path) -> Path:
    """The folder that a pointer file (`.git`, `commondir`) names, or the path itself if it is no such file."""
    try:
        return pointer.parent / os.fsdecode(pointer.read_bytes()).removeprefix("gitdir:").strip()
    except OSError:
        return pointer


class GitListing:
    """The paths under a folder that git does not ignore, from the output of `ls-files -z -t`."""

    def __init__(self, prefix: str, listing: bytes) -> None:
        entries, prefix = _normalize(os.fsdecode(listing)).split("\0")[:-1], _normalize(prefix)
        self._kept = {prefix + entry[2:].rstrip("/") for entry in entries}
        self._tracked_folders: set[str] = set()
        self.skip_worktree: list[str] = []
        """The files that git does not keep up to date on the disk, as outside a sparse checkout."""
        if listing.startswith(b"S ") or b"\0S " in listing:
            self.skip_worktree = [os.fsdecode(entry[2:]) for entry in listing.split(b"\0") if entry[:2] == b"S "]
        # Each entry is a status letter, a space and a path. This visits each (status, parent folder) once.
        for marked in {entry.rstrip("/").rpartition("/")[0] or entry[:2] for entry in entries}:
            path = (prefix + marked[2:]).rstrip("/")
            folders = self._kept if marked[0] == "?" else self._tracked_folders
            while path and path not in folders:
                folders.add(path)
                path = path.rpartition("/")[0]
        self._kept |= self._tracked_folders

    @classmethod
    def of(cls, folder: Path, prefix: str) -> "GitListing":
        """Raises GitFailed."""
        return cls(prefix, git_output(folder, "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard"))

    @property
    def is_empty(self) -> bool:
        return not self._kept

    def keeps(self, path: str) -> bool:
        return _normalize(path) in self._kept

    def tracks_files_in(self, folder: str) -> bool:
        return _normalize(folder) in self._tracked_folders


def _normalize(path: str) -> str:
    """On macOS and Windows, the index and the disk may differ in a name's case or Unicode form."""
    return unicodedata.normalize("NFC", path).casefold() if sys.platform in ("darwin", "win32") else path
