"""Syncs a tree's files: read what changed, upload what the server lacks, and create a checkpoint."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from concurrent.futures import Future
from itertools import chain
from pathlib import Path
from typing import TypeVar

from oce.client.http.client import Client
from oce.client.schemas import ace, base, v1
from oce.client.sync.state import FileState, HistoryState, SyncState
from oce.client.walk.path_patterns import literal_pattern
from oce.client.walk.signatures import signatures
from oce.client.walk.working_tree import Candidate
from oce.contract.admission.exclusions import content_exclusion
from oce.contract.admission.refusals import content_refusal
from oce.contract.batches import sized_batches
from oce.contract.blobs import blob_name
from oce.contract.decoding import NotText
from oce.contract.limits import MAX_BLOB_BYTES, MIB
from oce.contract.notebooks import size_limit, text_to_upload

T = TypeVar("T")

Progress = Callable[[str, int, int], None]
"""Receives a stage's name, how much of it is done, and its total."""

_BATCH_CHARS = 2 * MIB
_BATCH_FILES = 500
_BATCHES_READ_AHEAD = 32
# File systems keep times coarsely, so a file written again within this window might look unchanged.
_RACY_WINDOW_NS = 2_000_000_000
_LOW_PRIORITY = re.compile(
    r"(?:^|[/._-])(?:tests?|specs?|testdata|fixtures|docs?|examples?|vendor|third_party|locales?)[/._-]"
    r"|\.(?:md|rst|txt|po|json|ya?ml|xml|csv|svg)\Z",
    re.IGNORECASE,
)
_NO_LINKS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)

_Batch = tuple[dict[str, FileState], dict[str, "ace.UploadedBlob"]]
"""Files by path, and by name those of their blobs that the server may lack."""


def sync(
    root: Path,
    files: Sequence[Candidate],
    previous: SyncState,
    connecting: Future[Client],
    progress: Progress,
    sync_history: Callable[[Client, HistoryState, Set[str]], HistoryState],
    *,
    tree_id: str,
    verify: bool,
    should_stop: Callable[[], bool],
    first: Sequence[str] = (),
) -> SyncState:
    """Sync and return the new state. Without `verify`, assume that the server still has the blobs of `previous`.

    Without `verify`, `files` and `previous` may both leave out unchanged files, which the new checkpoint keeps. If the
    server has lost the old one, this raises its 404, and the caller must sync again with `verify`.

    If `should_stop` ends it early, the checkpoint holds only the files read so far, so none is stale.
    The paths in `first` are read before the others, and even if it says to stop.
    """
    state = SyncState()
    changed = []
    for file in files:
        known = previous.files.get(file.path)
        if known and known.signature == _signature(file):
            state.files[file.path] = known
        else:
            changed.append(file)
    uploaded = previous.names
    if verify:
        uploaded.difference_update(connecting.result().unknown_blobs(list(uploaded)))
        lost = {path for path, known in state.files.items() if known.name and known.name not in uploaded}
        changed += (file for file in files if file.path in lost)
        state.files = {path: known for path, known in state.files.items() if path not in lost}
    ranks = {path: rank for rank, path in enumerate(first)}
    changed.sort(
        key=lambda file: (
            ranks.get(file.path, len(ranks)),
            file.path not in previous.files,
            bool(_LOW_PRIORITY.search(file.path)),
        )
    )
    batches = _read_batches(root, changed, uploaded, progress)
    read_ahead: list[_Batch] = []  # read while a server starts
    while len(read_ahead) < _BATCHES_READ_AHEAD and not (connecting.done() or should_stop()):
        if (batch := next(batches, None)) is None:
            break
        read_ahead.append(batch)
    if not connecting.done():
        progress("Reaching the server", 0, 0)
    client = connecting.result()
    for states, blobs in chain(read_ahead, batches):
        if blobs and (unknown := client.unknown_blobs(list(blobs))):
            client.upload([blobs[name] for name in unknown])
        state.files.update(states)
        if should_stop() and ranks.keys() <= state.files.keys():
            break
    state.history = sync_history(client, previous.history, uploaded)

    names = state.names
    if verify or not previous.checkpoint_id:
        scope = base.WorkingSet(added_blobs=list(names))
    elif names == uploaded:
        state.checkpoint_id = previous.checkpoint_id
        return state
    else:
        added, deleted = list(names - uploaded), list(uploaded - names)
        scope = base.WorkingSet(checkpoint_id=previous.checkpoint_id, added_blobs=added, deleted_blobs=deleted)
    state.checkpoint_id = client.checkpoint(v1.CheckpointRequest(scope=scope, curated=True, tree=tree_id))
    return state


def _read_batches(root: Path, files: Sequence[Candidate], uploaded: Set[str], progress: Progress) -> Iterator[_Batch]:
    """In batches, so that memory stays bounded and the server analyses one while the next is read."""

    def read_each() -> Iterator[tuple[str, FileState, str]]:
        for done, file in enumerate(files, 1):
            state, text = _read(root, file)
            progress("Reading files", done, len(files))
            yield file.path, state, "" if state.name in uploaded else text

    for batch in upload_batches(read_each(), lambda item: len(item[2])):
        blobs = {
            state.name: ace.UploadedBlob.model_construct(path=path, content=text)
            for path, state, text in batch
            if state.name and state.name not in uploaded
        }
        yield {path: state for path, state, _ in batch}, blobs


def upload_batches(files: Iterable[T], chars: Callable[[T], int]) -> Iterator[list[T]]:
    """The files in groups that each fit one upload request."""
    return sized_batches(files, chars, _BATCH_CHARS, _BATCH_FILES)


def admit(file: Candidate, raw: bytes, *, suggest_override: bool) -> tuple[str, str, str]:
    """A file's blob name and text, or else, with both empty, the reason why it is skipped."""
    try:
        text = text_to_upload(file.path, raw)
    except NotText as error:
        return "", "", str(error)
    content = text.encode()
    if refusal := content_refusal(file.path, content):
        return "", "", refusal
    if not file.explicit and (reason := content_exclusion(file.path, content)):
        if suggest_override:
            reason += f"; to index it, add !{literal_pattern(file.path)} to .oceignore"
        return "", "", reason
    return blob_name(file.path, content), text, ""


def read_file(root: Path, file: Candidate) -> bytes:
    """Its content, or for a file that has outgrown the limit since the walk, one byte more than the limit."""
    # The file may have become a link or a pipe since the walk.
    with open(f"{root}/{file.path}", "rb", opener=lambda path, flags: os.open(path, flags | _NO_LINKS)) as stream:
        # Asking for the limit at once would allocate that much for every file.
        raw = stream.read(file.status.st_size + 1) or b""
        if len(raw) > file.status.st_size:
            raw += stream.read(max(size_limit(file.path, MAX_BLOB_BYTES) + 1 - len(raw), 0)) or b""
    return raw


def _read(root: Path, file: Candidate) -> tuple[FileState, str]:
    settled = time.time_ns() - max(file.status.st_mtime_ns, file.status.st_ctime_ns) > _RACY_WINDOW_NS
    try:
        raw = read_file(root, file)
    except OSError as error:
        return FileState("", "", f"cannot be read: {error.strerror}"), ""
    name, text, reason = admit(file, raw, suggest_override=True)
    return FileState(_signature(file) if settled else "", name, reason), text


def _signature(file: Candidate) -> str:
    """Its signature, with a mark if it is explicit, since other rules then apply to its content."""
    return signatures([file.status]) + ("!" if file.explicit else "")
