"""A working tree and its queries. Every query syncs first, so it sees the files as they are now."""

from __future__ import annotations

import copy
import math
import os
import re
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from oce.client.errors import OceError, RequestRefused, ServerUnreachable
from oce.client.git import GitFailed, enclosing_repository
from oce.client.http.client import Client
from oce.client.http.connection import Connection
from oce.client.index_wait import IndexWait, poll_until_none
from oce.client.notices import unvalidated_search
from oce.client.questions import POLL_SECONDS, Ask, Needs, Questions
from oce.client.schemas import base, graph, v1
from oce.client.sync.background import SyncResult, TreeSync
from oce.client.sync.files import Progress
from oce.client.walk.options import WalkOptions
from oce.client.walk.path_patterns import path_within
from oce.client.walk.skips import Verdict, explain
from oce.contract.admission.exclusions import is_media
from oce.contract.commits import file_history_notice
from oce.contract.data_dir import DataDir, real_path
from oce.contract.limits import TRACE_SECONDS
from oce.contract.sparse import sparse_notices

A = TypeVar("A", bound="v1.Answer")
R = TypeVar("R", bound="v1.ScopeRequest")

_MAX_RESTARTS = 2
_MIN_TRACE_SECONDS = 2.0
# Shares of the time that `within` allows. The server needs the rest to analyse the files and to answer.
_READING_SHARE = 0.35
_WAITING_SHARE = 0.7
_SUBJECT_FIELDS = ("query", "task", "name", "source", "target", "symbol")
_PATH_AND_REST = re.compile(r"((?:[A-Za-z]:[\\/])?[^:\0]+)(:?)(.*)", re.DOTALL)


def find_root(root_option: str | os.PathLike[str] | None) -> Path:
    if root_option:
        root = real_path(Path(root_option))
        if not root.is_dir():
            raise OceError(f"{root_option} is not a folder. Pass the project's folder as --root.", "root_not_found")
        return root
    enclosing = enclosing_repository(Path.cwd().resolve())
    if enclosing is None:
        raise OceError(
            "This folder is not in a git repository. Pass --root DIR; `--root .` means this folder.", "root_required"
        )
    if contains_home(enclosing):
        raise OceError(
            "The enclosing repository is your home folder. Pass --root DIR to say what to index.", "root_required"
        )
    return enclosing


def optional_root(root_option: Path | None) -> Path | None:
    """As `find_root`, but None if no root is given and none can be inferred."""
    try:
        return find_root(root_option)
    except OceError:
        if root_option:
            raise
        return None


def home_folder() -> Path:
    return Path(os.path.realpath(os.path.expanduser("~")))  # noqa: PTH111 - there may be no home


def contains_home(folder: Path) -> bool:
    return folder == folder.parent or home_folder().is_relative_to(folder)


class Workspace(Questions):
    """An indexed folder: by default, the repository around the working directory. Threads may share one."""

    def __init__(self, root: str | os.PathLike[str] | None = None, *, progress: Progress = lambda *_: None) -> None:
        self.root = find_root(root)
        self._progress = progress
        self._connection = Connection(DataDir.locate())
        self._tree = TreeSync(self.root, self._connection, progress)
        self._synced = SyncResult()
        self._read_until = self._wait_until = math.inf
        self._subject = ""
        """What the latest request with a deadline is about."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._tree.stop()
        self._connection.close()

    def within(self, seconds: float) -> Self:
        """A view that answers about `seconds` from now at the latest, from the files that are ready, and says so.

        In a large new tree, the files that hold a request's rare words go first. The rest are indexed in the
        background, until the workspace is closed.
        """
        view = copy.copy(self)
        view._read_until = time.monotonic() + _READING_SHARE * seconds
        view._wait_until = time.monotonic() + _WAITING_SHARE * seconds
        return view

    def status(self, *, wait_for_vectors: bool = False, loading_seconds: float = 0) -> v1.Status:
        """`loading_seconds` is how long to let a server that has just started load its model and stored vectors."""

        def ask(_: Client, scope: base.WorkingSet) -> v1.Status:
            status = self._status(scope, loading_seconds)
            while wait_for_vectors and not status.pending and status.to_embed and status.vectors != "unavailable":
                self._progress("Embedding chunks", status.embedded, status.embedded + status.to_embed)
                time.sleep(POLL_SECONDS / 2)
                status = self._status(scope)
            return status

        status = self._ask(ask, Needs.HISTORY)
        skipped = {**self._synced.left_out, **{entry.path: entry.reason for entry in status.skipped}}
        status.skipped = [base.Skipped(path=path, reason=reason) for path, reason in sorted(skipped.items())]
        status.files += self._synced.unread
        status.notices += self._option_notices()
        return status

    def why(self, path: str) -> Verdict:
        """Whether a file is indexed, and if not, which rule left it out."""
        return explain(self._relative_keeping_links(path), self.status().skipped, self.root, self._is_indexed)

    @property
    def _options(self) -> WalkOptions:
        return self._tree.store.load_options()

    def _relative_keeping_links(self, text: str) -> str:
        """The path from the root. Unlike `_relative`, it does not resolve symbolic links inside the tree."""
        if not text.startswith(".") and not Path(text).is_absolute() and os.path.lexists(self.root / text):
            return text
        relative = path_within(self.root, Path.cwd() / text)
        return relative if relative and (os.path.lexists(text) or Path(text).is_absolute()) else text

    def _build(self, body: type[R], **fields: Any) -> R:
        request = super()._build(body, **fields)
        if self._read_until < math.inf:
            texts = [fields.get(name) or "" for name in _SUBJECT_FIELDS]
            self._subject = " ".join([*texts, *fields.get("targets", ())])
        return request

    def _search(self, **fields: Any) -> v1.SearchResponse:
        return self._with_reasons_if_empty(super()._search(**fields))

    def _with_reasons_if_empty(self, answer: v1.SearchResponse) -> v1.SearchResponse:
        if not answer.hits:
            answer.notices += [*self._skip_notices(), *self._option_notices()]
        return answer

    def _symbol_history(self, request: graph.HistoryRequest, diff: bool) -> graph.History:
        # Imported late, since their patterns would add a tenth to the time of every search.
        from oce.client.masking import Masker
        from oce.client.symbol_history import trace_definition, traced_history

        located = self._history(request.model_copy(update={"locate_only": True}), Needs.FILES)
        located.notices = [notice for notice in located.notices if notice not in self._synced.history_limits]
        if not (definition := located.definition):
            return located
        reason = "history is off"
        if self._options.git:
            seconds = min(TRACE_SECONDS, max(self._wait_until - time.monotonic(), _MIN_TRACE_SECONDS))
            try:
                trace = trace_definition(self.root, definition, seconds)
                return traced_history(located, request, trace, diff, Masker(self))
            except GitFailed as failure:
                reason = failure.reason
        answer = self._history(request.model_copy(update={"symbol": "", "paths": [definition.path]}))
        answer.definition = definition
        notices = (file_history_notice(reason, definition.path), *located.notices, *answer.notices)
        answer.notices = list(dict.fromkeys(notices))
        return answer

    def _relative(self, text: str) -> str:
        """Accepts absolute paths too, and paths from the working directory if the root has no such path."""
        match = _PATH_AND_REST.fullmatch(text)
        if not match or not any(char in match[1] for char in "./\\"):
            return text
        path, colon, rest = match.groups()
        anchored = Path(path).is_absolute() or path == "." or path.startswith(("./", ".."))
        if not anchored and os.path.lexists(self.root / path):
            return text
        resolved = Path(os.path.realpath(path))
        if not (resolved.is_relative_to(self.root) and os.path.lexists(resolved)):
            return text
        return f"{resolved.relative_to(self.root).as_posix()}{colon}{rest}"

    def _globs(self, globs: Sequence[str]) -> list[str]:
        """Strips the root's absolute path from the start of each glob, since agents often write it."""
        absolute = re.compile(rf"^(!?){re.escape(self.root.as_posix())}(?:/|$)(.*)")
        return [absolute.sub(lambda match: f"{match[1]}/{match[2] or '**'}", glob) for glob in super()._globs(globs)]

    def _own_notices(self) -> list[str]:
        return [*self._synced.notices, *sparse_notices(self._synced.outside_sparse), *self._connection.notices]

    def _notices_for(self, answer: v1.Answer) -> list[str]:
        """Those of the client's notices that bear on this kind of answer."""
        if isinstance(answer, graph.Outline | graph.Excerpt) and answer.text:
            return self._connection.notices
        if isinstance(answer, graph.History | v1.Status):
            return [*self._own_notices(), *self._synced.history_limits]
        return self._own_notices()

    def _skip_notices(self) -> list[str]:
        count = sum(not is_media(reason) for reason in self._synced.skipped.values())
        what = "1 file or folder was" if count == 1 else f"{count:,} files or folders were"
        return [f"{what} skipped. `oce status --skipped` says which, and why."] if count else []

    def _option_notices(self) -> list[str]:
        flags = self._options.as_flags()
        return [f"Remembered options: {flags}. `oce index --reset` clears them."] if flags else []

    def _ask(self, ask: Ask[A], needs: Needs = Needs.FILES) -> A:
        answer = self._sync_and_ask(lambda client, id: ask(client, base.WorkingSet(checkpoint_id=id)), needs)
        answer.notices += self._notices_for(answer)
        return answer

    def _sync_and_ask(self, ask: Callable[[Client, str], A], needs: Needs) -> A:
        """Sync, then call `ask` with the checkpoint's id.

        Restarts a local server that has died, and uploads again to one that lost our data.
        """
        verify, restarts = False, 0
        while True:
            try:
                self._synced = synced = self._sync(needs, verify=verify)
                wait = IndexWait(self._connection.client, synced, self._progress, self._wait_until)
                query = partial(ask, wait.client, synced.checkpoint_id)
                answer = wait.ask_when_ready(query, needs_graph=Needs.GRAPH in needs)
                if verify or not answer.unknown:
                    self._tree.pending = answer.pending
                    answer.pending += synced.unread
                    return answer
            except RequestRefused as refusal:
                if verify or refusal.status != 404:
                    raise
            except ServerUnreachable:
                if self._connection.remote_url or restarts == _MAX_RESTARTS:
                    raise
                restarts += 1
                self._connection.recover()
            verify = True

    def _sync(self, needs: Needs, *, verify: bool) -> SyncResult:
        return self._tree.run(Needs.HISTORY in needs, self._read_until, verify=verify, request=self._subject)

    def _poll_until_ready(self, poll: Callable[[], int]) -> bool:
        return poll_until_none(poll, self._wait_until)

    def _status(self, scope: base.WorkingSet, loading_seconds: float = 0) -> v1.Status:
        request = v1.StatusRequest(scope=scope, wait_seconds=POLL_SECONDS, vector_wait_seconds=loading_seconds)
        return self._connection.client.status(request)


def search_unvalidated(workspace: Workspace, query: str) -> v1.SearchResponse:
    """As `workspace.search(query)`, but on an unchanged tree it imports no pydantic. Use only the answer's fields."""

    def ask(client: Client, checkpoint_id: str) -> v1.SearchResponse:
        answer: v1.SearchResponse = unvalidated_search(
            client, checkpoint_id, query, workspace._own_notices(), POLL_SECONDS
        )
        return answer

    answer = workspace._sync_and_ask(ask, Needs.FILES)
    if not hasattr(answer, "detail"):  # the server is 0.1.0, and the schema has defaults for the fields that it lacks
        answer = v1.SearchResponse.model_validate(answer)
    answer.notices += workspace._own_notices()
    return workspace._with_reasons_if_empty(answer)
