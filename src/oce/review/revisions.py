"""Puts a commit's files and history on the server, straight from git's objects."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from oce import __version__
from oce.client.git import TreeEntry, list_tree, read_blobs
from oce.client.http.client import Client
from oce.client.sync.commit_log import read_commits, recent_commits, redact_commit
from oce.client.sync.files import Progress, admit, upload_batches
from oce.client.sync.history import read_or_empty
from oce.client.walk.commit_tree import walk_commit
from oce.client.walk.options import WalkOptions
from oce.contract.blobs import blob_name
from oce.contract.commits import Commit, read_commit
from oce.contract.data_dir import DataDir, write_private
from oce.contract.globs import path_prefixes
from oce.contract.notebooks import text_to_upload
from oce.contract.schemas.ace import UploadedBlob
from oce.contract.schemas.base import WorkingSet
from oce.contract.schemas.v1 import CheckpointRequest
from oce.review.repository import Repository


@dataclass
class Revision:
    entries: Mapping[str, TreeEntry]
    names: dict[str, str] = field(default_factory=dict)
    """An admitted file's path -> its blob's name."""
    skipped: dict[str, str] = field(default_factory=dict)


def skip_reason(skipped: Mapping[str, str], path: str) -> str:
    """Why the path or a folder above it was skipped; empty if neither was."""
    return next((skipped[prefix] for prefix in path_prefixes(path) if prefix in skipped), "")


class RevisionUploader:
    """Caches each object's blob name and each commit's text on disk, so that the next review reads only new ones."""

    def __init__(self, repository: Repository, options: WalkOptions, data: DataDir, progress: Progress) -> None:
        self._repository = repository
        self._options = options
        self._data = data
        self._progress = progress
        self._file = data.workspaces / f"{hashlib.sha256(os.fsencode(repository.root)).hexdigest()[:20]}.review.json"
        self._cache = _load_cache(self._file)
        self._next_cache: dict[str, list[str]] = {}

    def read(self, commit: str) -> Revision:
        self._repository.fetch_missing(commit)
        entries = list_tree(self._repository.git, "--long", commit)  # a blob that the clone lacks has size -1
        walked = walk_commit(self._repository.root, self._options, entries, self._repository.content)
        revision = Revision(entries, skipped=walked.skipped)
        keys = {file.path: f"{entries[file.path].object_id} {file.explicit:d} {file.path}" for file in walked.files}
        uncached = [file for file in walked.files if keys[file.path] not in self._cache and file.status.st_size >= 0]
        contents = read_blobs(self._repository.git, [entries[file.path] for file in uncached])
        for done, (file, content) in enumerate(zip(uncached, contents, strict=True), 1):
            name, _, reason = admit(file, content, suggest_override=False)
            self._cache[keys[file.path]] = [name, reason]
            self._progress("Reading files", done, len(uncached))
        for path, key in keys.items():
            name, reason = self._cached(key) if key in self._cache else ("", "this partial clone lacks its content")
            if name:
                revision.names[path] = name
            else:
                revision.skipped[path] = reason
        return revision

    def history(self, commit: str, hidden: Mapping[str, str], admitted: Iterable[str]) -> list[Commit]:
        """The commits that lead to this one, without the `hidden` paths."""
        if not self._options.git:
            return []
        repository = self._repository
        ids = recent_commits(repository.root, commit, self._options.git_window_days, "." if repository.prefix else "")
        # Where a shallow clone is cut off, a commit seems to add every file.
        shallow_file = repository.root / repository.line("rev-parse", "--git-path", "shallow")
        boundary = set(read_or_empty(shallow_file).decode(errors="replace").split())
        mailmap_hash = hashlib.sha256(read_or_empty(repository.top / ".mailmap")).hexdigest()[:12]
        keys = {sha: f"{sha} {mailmap_hash}" for sha in ids if sha not in boundary}
        uncached = [sha for sha, key in keys.items() if key not in self._cache]
        self._progress("Reading commits", 0, len(uncached))
        for found in read_commits(repository.root, uncached, relative=True):
            self._cache[keys[found.id]] = [found.content, ""]
        commits = (read_commit(self._cached(key)[0].encode()) for key in keys.values() if key in self._cache)
        included = set(admitted) if self._options.include else None

        def is_visible(path: str) -> bool:
            return not skip_reason(hidden, path) and (included is None or path in included)

        return [shown for found in commits if found and (shown := redact_commit(found, is_visible))]

    def upload(self, client: Client, revision: Revision, history: Sequence[Commit] = ()) -> WorkingSet:
        commits = {blob_name(commit.path, commit.content.encode()): commit for commit in history}
        names = [*revision.names.values(), *commits]
        unknown = set(client.unknown_blobs(names))
        paths = [path for path, name in revision.names.items() if name in unknown]
        contents = map(
            text_to_upload, paths, read_blobs(self._repository.git, [revision.entries[path] for path in paths])
        )
        new_commits = ((commit.path, commit.content) for name, commit in commits.items() if name in unknown)
        for batch in upload_batches(chain(zip(paths, contents, strict=True), new_commits), lambda pair: len(pair[1])):
            client.upload([UploadedBlob.model_construct(path=path, content=content) for path, content in batch])
        request = CheckpointRequest(scope=WorkingSet(added_blobs=names), curated=True)
        return WorkingSet(checkpoint_id=client.checkpoint(request))

    def save(self) -> None:
        with suppress(OSError):  # without it the next review is only slower
            self._data.create()
            self._file.parent.mkdir(mode=0o700, exist_ok=True)
            write_private(self._file, json.dumps({"root": str(self._repository.root), __version__: self._next_cache}))

    def _cached(self, key: str) -> list[str]:
        """A cache entry, marked as used: only those are saved."""
        self._next_cache[key] = self._cache[key]
        return self._cache[key]


def _load_cache(file: Path) -> dict[str, list[str]]:
    try:
        stored = json.loads(read_or_empty(file))[__version__]
        return {key: [str(value), str(why)] for key, (value, why) in stored.items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        return {}
