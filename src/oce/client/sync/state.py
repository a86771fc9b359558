"""A tree's files and commits as they were last read."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class FileState(NamedTuple):
    signature: str
    """A hash of the file's size and times when it was read; empty if it was too fresh for those to be trusted."""
    name: str
    """Its blob's name, or empty if it was skipped."""
    reason: str


@dataclass
class HistoryState:
    head: str = ""
    """Empty until every commit in its window has been read."""
    recipe: str = ""
    """A hash of the other inputs to a commit's blob: path options, shallow boundary and mailmap."""
    commits: dict[str, str] = field(default_factory=dict)
    """Commit id -> blob name, which is empty if the commit is withheld."""
    paths: list[str] = field(default_factory=list)
    """Every file and folder that those commits change."""
    hidden: list[str] = field(default_factory=list)
    """Those of them that the walk skipped, and that were therefore left out."""

    @property
    def names(self) -> set[str]:
        return set(filter(None, self.commits.values()))


@dataclass
class SyncState:
    """The commits and some or all of the files as last read, and the whole tree's checkpoint."""

    checkpoint_id: str = ""
    files: dict[str, FileState] = field(default_factory=dict)
    history: HistoryState = field(default_factory=HistoryState)

    @property
    def names(self) -> set[str]:
        return {file.name for file in self.files.values() if file.name} | self.history.names


class FolderState(NamedTuple):
    """The states of one folder's files, joined into strings. An object for each file would slow every command."""

    signatures: str
    """This and `blobs` are separated by spaces, and `file_names` by slashes."""
    file_names: str
    blobs: str
    reasons: dict[str, str]
    """By name, for the files that were skipped."""

    @classmethod
    def of(cls, files: Mapping[str, FileState]) -> "FolderState":
        """`files` is by name, and not empty."""
        names = sorted(files)
        signatures, blobs, _ = zip(*map(files.__getitem__, names), strict=True)
        reasons = {name: file.reason for name, file in files.items() if file.reason}
        return cls(" ".join(signatures), "/".join(names), " ".join(blobs), reasons)

    @property
    def file_count(self) -> int:
        return self.file_names.count("/") + 1

    @property
    def is_consistent(self) -> bool:
        counts = {self.file_count, self.signatures.count(" ") + 1, self.blobs.count(" ") + 1}
        return len(counts) == 1 and isinstance(self.reasons, dict)

    def files(self) -> Iterator[tuple[str, FileState]]:
        columns = (self.file_names.split("/"), self.signatures.split(" "), self.blobs.split(" "))
        for name, signature, blob in zip(*columns, strict=True):
            yield name, FileState(signature, blob, self.reasons.get(name, ""))


@dataclass
class PackedState:
    """A `SyncState` with its files packed by folder, so that a sync unpacks only the folders that changed."""

    checkpoint_id: str = ""
    folders: dict[str, FolderState] = field(default_factory=dict)
    """By path, which is empty or ends in `/`."""
    history: HistoryState = field(default_factory=HistoryState)

    @property
    def file_count(self) -> int:
        return sum(folder.file_count for folder in self.folders.values())

    @property
    def skipped(self) -> dict[str, str]:
        """Path -> reason, for the files that were skipped for their content."""
        return {prefix + name: why for prefix, folder in self.folders.items() for name, why in folder.reasons.items()}

    def unpacked(self, *, without: Container[str] = ()) -> SyncState:
        folders = ((prefix, folder) for prefix, folder in self.folders.items() if prefix not in without)
        files = {prefix + name: file for prefix, folder in folders for name, file in folder.files()}
        return SyncState(self.checkpoint_id, files, self.history)

    def updated(self, state: SyncState, *, keeping: Container[str] = ()) -> "PackedState":
        """A new state: `state`, and those of this one's folders that `keeping` names."""
        changed: dict[str, dict[str, FileState]] = defaultdict(dict)
        for path, file in state.files.items():
            folder, slash, name = path.rpartition("/")
            changed[folder + slash][name] = file
        folders = {prefix: folder for prefix, folder in self.folders.items() if prefix in keeping}
        folders.update((prefix, FolderState.of(files)) for prefix, files in changed.items())
        return PackedState(state.checkpoint_id, folders, state.history)
