"""Runs a tree's syncs one at a time. A sync that hits its deadline continues in the background."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import TIMEOUT_MAX, Lock, Thread
from time import monotonic
from typing import NamedTuple

from oce.client.errors import OceError
from oce.client.http.client import Client
from oce.client.http.connection import Connection
from oce.client.sync.files import Progress, sync
from oce.client.sync.history import HistorySync
from oce.client.sync.priority import Matches, scan
from oce.client.sync.state import PackedState
from oce.client.sync.store import StateStore
from oce.client.walk.options import WalkOptions
from oce.client.walk.working_tree import WalkResult, walk
from oce.contract.sparse import OUTSIDE_SPARSE_CHECKOUT

log = logging.getLogger(__name__)

_LOCK_GRACE_SECONDS = 8.0
_MANY_FILES = 5000
"""With fewer to index, nearly all are ready by a deadline in any order."""


@dataclass(frozen=True)
class SyncResult:
    checkpoint_id: str = ""
    skipped: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    unread: int = 0
    is_new: bool = False
    """The checkpoint differs from the previous sync's."""
    outside_sparse: list[str] = field(default_factory=list)
    history_limits: list[str] = field(default_factory=list)
    """Gaps in the history that the user can do nothing about."""
    first_blobs: Sequence[str] = ()
    """Those that hold the request's rare words, if the tree cannot be indexed in time."""
    first_blobs_suffice: bool = False

    @property
    def left_out(self) -> dict[str, str]:
        """Path -> reason, for what is skipped or is not on the disk."""
        return self.skipped | dict.fromkeys(self.outside_sparse, OUTSIDE_SPARSE_CHECKOUT)


class _SyncPolicy(NamedTuple):
    should_stop: Callable[[], bool]
    progress: Progress
    complete_history: bool = False
    verify: bool = False
    matches: Matches = Matches()


class TreeSync:
    """Serialises syncs between threads. Processes need no lock: each saves a whole, valid state atomically."""

    def __init__(self, root: Path, connection: Connection, progress: Progress) -> None:
        self.store = StateStore(connection.data, root, connection.remote_url)
        self._root = root
        self._connection = connection
        self._progress = progress
        self._lock = Lock()
        self._waiters: list[object] = []
        self._unfinished: tuple[WalkOptions, WalkResult] | None = None
        """The latest walk, while some of its files are unread."""
        self._background: Thread | None = None
        self.pending = 0
        """How many files the server had yet to index, as of its last answer."""

    def run(self, complete_history: bool, deadline: float, *, verify: bool, request: str = "") -> SyncResult:
        """`request` chooses the files to send first, when there are too many to index before the deadline."""
        self._waiters.append(waiter := object())
        # Without a timeout, abandoned queries would pile up, and each would walk the whole tree in turn.
        locked = self._lock.acquire(timeout=min(max(deadline - monotonic(), 0) + _LOCK_GRACE_SECONDS, TIMEOUT_MAX))
        try:
            if not locked:
                raise OceError("The tree is still being read. Indexing continues; ask again shortly.", "not_ready")
            self._unfinished = None
            options = self.store.load_options()
            connecting = self._connection.open()
            stored = self.store.load()
            walk_tree = partial(walk, self._root, options, self._connection.data.path)
            # `scan` needs every file. With many pending it will most likely run, so list them all in the first walk.
            walked = walk_tree(known=None if verify or self.pending > _MANY_FILES else stored.folders)
            matches = Matches()
            if request and walked.file_count - stored.file_count + self.pending > _MANY_FILES:
                if walked.unchanged_folders:
                    walked = walk_tree()
                matches = scan(self._root, walked.files, request, lambda: monotonic() > deadline)
            policy = _SyncPolicy(
                lambda: matches.suffice or monotonic() > deadline, self._progress, complete_history, verify, matches
            )
            return self._sync(connecting, stored, options, walked, policy)
        finally:
            self._waiters.remove(waiter)
            if locked:
                self._lock.release()
            if self._unfinished:
                self._background = Thread(target=self._finish_in_background, daemon=True)
                self._background.start()

    def stop(self) -> None:
        """Stop the background sync. Its progress is kept."""
        self._waiters.append(waiter := object())
        try:
            if self._background and self._background.is_alive():
                self._background.join()
        finally:
            self._waiters.remove(waiter)

    def _finish_in_background(self) -> None:
        """Continue an unfinished sync until a query needs the lock. That query restarts it if need be."""
        with self._lock:
            try:
                if self._unfinished and not self._waiters:
                    policy = _SyncPolicy(should_stop=lambda: bool(self._waiters), progress=lambda *_: None)
                    self._sync(self._connection.open(), self.store.load(), *self._unfinished, policy)
            except (OceError, OSError) as error:
                log.info("the background sync stopped, and the next question will try again: %s", error)

    def _sync(
        self,
        connecting: Future[Client],
        stored: PackedState,
        options: WalkOptions,
        walked: WalkResult,
        policy: _SyncPolicy,
    ) -> SyncResult:
        started = monotonic()
        stop, progress, complete_history, verify, matches = policy
        history = HistorySync(self._root, options, walked, progress, complete=complete_history, should_stop=stop)
        previous = stored.unpacked(without=walked.unchanged_folders)
        state = sync(
            self._root,
            walked.files,
            previous,
            connecting,
            progress,
            history.update,
            tree_id=self.store.tree_id,
            verify=verify,
            should_stop=stop,
            first=matches.paths,
        )
        if state != previous:
            stored = stored.updated(state, keeping=walked.unchanged_folders)
            self.store.save(stored)
        log.info("synced %d files in %.2f s", stored.file_count, monotonic() - started)
        skipped = walked.skipped | stored.skipped
        notices = [*walked.notices, *history.notices]
        unread = len(walked.files) - len(state.files)
        self._unfinished = (options, walked) if unread else None
        if unread:
            share = f"{unread:,} of {walked.file_count:,} files"
            notices.insert(0, f"{share} are not read yet, so not searched. Indexing continues; ask again shortly.")
        is_new = state.checkpoint_id != previous.checkpoint_id
        first = [name for path in matches.paths if (name := state.files[path].name)]
        return SyncResult(
            state.checkpoint_id,
            skipped,
            notices,
            unread,
            is_new,
            walked.outside_sparse,
            history.limits,
            first,
            matches.suffice,
        )
