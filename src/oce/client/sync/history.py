"""Keeps the server's copy of a tree's recent commits up to date."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence, Set
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from time import monotonic

from oce.client.git import run_git
from oce.client.http.client import Client
from oce.client.schemas import ace
from oce.client.sync.commit_log import read_commits, recent_commits, redact_commit
from oce.client.sync.files import Progress
from oce.client.sync.state import HistoryState
from oce.client.walk.options import WalkOptions
from oce.client.walk.working_tree import WalkResult
from oce.contract.blobs import blob_name
from oce.contract.commits import MAX_COMMITS
from oce.contract.globs import path_prefixes

SHALLOW_CLONE = "The clone is shallow, so its history is cut short. `git fetch --unshallow` completes it."

_BATCH_COMMITS = 100
_PARTIAL_READ_SECONDS = 1.0


@dataclass
class HistorySync:
    """Unless `complete` is set, reading stops after a moment and the next sync resumes it."""

    root: Path
    options: WalkOptions
    walked: WalkResult
    progress: Progress
    _: KW_ONLY
    complete: bool
    should_stop: Callable[[], bool]

    def __post_init__(self) -> None:
        self.notices: list[str] = []
        self.limits: list[str] = []
        """Gaps that have no remedy, and so matter only to a query about the history itself."""

    def update(self, client: Client, previous: HistoryState, uploaded: Set[str]) -> HistoryState:
        """Upload new commits and return the new state. `uploaded` names the blobs that the server has."""
        self.notices, self.limits = [], []
        if not self.options.git:
            return self._warn("History is off for this tree. `oce index --git` turns it on.")
        output = run_git(self.root, "rev-parse", "--show-toplevel", "--git-path", "shallow", "--verify", "-q", "HEAD")
        if not output:
            if run_git(self.root, "rev-parse", "--git-dir"):
                self.limits.append("The repository has no commits yet, so there is no history.")
            else:
                self.limits.append("This is no git repository, or git cannot read it, so there is no history.")
            return HistoryState()
        top, shallow_file, head = output.decode(errors="surrogateescape").rstrip("\n").rsplit("\n", 2)
        boundary = read_or_empty(self.root / shallow_file)
        if boundary:
            self._warn(SHALLOW_CLONE)
        patterns = repr((self.options.include, self.options.exclude)).encode(errors="replace")
        recipe = hashlib.sha256(b"\0".join((patterns, boundary, read_or_empty(Path(top, ".mailmap"))))).hexdigest()
        head = f"{head} {self.options.git_window_days}"
        if previous.recipe != recipe or previous.hidden != self._skipped_among(previous.paths):
            previous = HistoryState()
        state = previous
        if previous.head != head or not previous.names <= uploaded:
            state = self._read(client, head, recipe, previous, uploaded, set(boundary.decode(errors="replace").split()))
        if len(state.commits) == MAX_COMMITS:
            self.limits.append(f"Only the latest {MAX_COMMITS:,} commits of the window are indexed.")
        return state

    def _read(
        self,
        client: Client,
        head: str,
        recipe: str,
        previous: HistoryState,
        uploaded: Set[str],
        shallow_roots: Set[str],
    ) -> HistoryState:
        """Upload the unread commits. `shallow_roots` are left out, since each seems to add every file."""
        under = "" if (self.root / ".git").exists() else "."
        listed = recent_commits(self.root, head.split()[0], self.options.git_window_days, under)
        wanted = [commit_id for commit_id in listed if commit_id not in shallow_roots]
        reusable = {commit_id: name for commit_id, name in previous.commits.items() if not name or name in uploaded}
        known = {commit_id: reusable[commit_id] for commit_id in wanted if commit_id in reusable}
        state = HistoryState(head, recipe, known)
        paths = set(previous.paths)
        unread = [commit_id for commit_id in wanted if commit_id not in known]
        deadline = monotonic() + _PARTIAL_READ_SECONDS
        for start in range(0, len(unread), _BATCH_COMMITS):
            if start and (self.should_stop() or (not self.complete and monotonic() > deadline)):
                self._warn("Older commits are not indexed yet. `oce index` reads the rest.")
                state.head = ""
                break
            self.progress("Reading commits", start, len(unread))
            state.commits.update(self._upload(client, unread[start : start + _BATCH_COMMITS], paths))
        state.paths = sorted(paths)
        state.hidden = self._skipped_among(state.paths)
        return state

    def _upload(self, client: Client, ids: Sequence[str], paths: set[str]) -> dict[str, str]:
        names = dict.fromkeys(ids, "")
        blobs = {}
        included = {file.path for file in self.walked.files} if self.options.include else None

        def is_visible(path: str) -> bool:
            prefixes = path_prefixes(path)
            paths.update(prefixes)
            return self.walked.skipped.keys().isdisjoint(prefixes) and (included is None or path in included)

        for commit in read_commits(self.root, ids, relative=True):
            if redacted := redact_commit(commit, is_visible):
                content = redacted.content
                names[commit.id] = blob_name(redacted.path, content.encode())
                blobs[names[commit.id]] = ace.UploadedBlob.model_construct(path=redacted.path, content=content)
        if unknown := client.unknown_blobs(list(blobs)):
            client.upload([blobs[name] for name in unknown])
        return names

    def _skipped_among(self, paths: Sequence[str]) -> list[str]:
        return sorted(self.walked.skipped.keys() & paths)

    def _warn(self, notice: str) -> HistoryState:
        """Only a query that needs the history is told of its gaps."""
        if self.complete:
            self.notices.append(notice)
        return HistoryState()


def read_or_empty(file: Path) -> bytes:
    with suppress(OSError):
        if file.is_file():
            return file.read_bytes()
    return b""
