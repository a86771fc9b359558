"""Checks of the server, the model, the index and the repos. Each fault comes with its remedy."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from oce import __version__
from oce.client.errors import OceError, RequestRefused
from oce.client.git import run_git
from oce.client.http.client import Client
from oce.client.http.connection import Connection
from oce.client.repos import Repos
from oce.client.sync.store import StateStore
from oce.client.workspace import Workspace
from oce.contract.data_dir import DataDir
from oce.contract.limits import MIB
from oce.contract.schemas import v1

_LOW_DISK_BYTES = 500 * MIB
_MODEL_SECONDS = 30
_INDEX_SECONDS = 30
_VECTOR_LOADING_SECONDS = 8


@dataclass(frozen=True)
class Check:
    name: str
    state: Literal["ok", "warning", "failed"]
    detail: str


def run_checks(root: Path | None) -> Iterator[Check]:
    """Stops at a fault that the later checks would only repeat."""
    data = DataDir.locate()
    yield _check_git()
    yield (disk := _check_data_dir(data))
    if disk.state == "failed":
        return
    with closing(Connection(data)) as connection:
        try:
            yield from _check_server(connection)
            yield from _check_repos()
        except OceError as error:
            yield Check("Server", "failed", str(error))
            return
        if root:
            yield from _check_index(root, connection)


def _check_git() -> Check:
    if version := run_git(Path(Path.cwd().anchor), "--version"):
        return Check("Git", "ok", version.decode(errors="replace").strip())
    return Check("Git", "warning", "It cannot be run, so there is no history, review or git URL. Install git.")


def _check_data_dir(data: DataDir) -> Check:
    name, path = "Data", data.path
    nearest = next(folder for folder in (path, *path.parents) if os.path.lexists(folder))
    if not (nearest.is_dir() and os.access(nearest, os.R_OK | os.W_OK | os.X_OK)):
        return Check(name, "failed", f"{nearest} is not a writable folder. Repair it, or set OCE_DATA_DIR to one.")
    free = shutil.disk_usage(nearest).free
    if free < _LOW_DISK_BYTES:
        return Check(name, "warning", f"{path} has {free // MIB:,} MiB free. Make room, or run `oce gc`.")
    # Until SQLite next folds it in, most of a new index is in the write-ahead log.
    files = [*path.glob(f"{data.database.name}*"), *data.vectors.rglob("*")]
    size = sum(file.stat().st_size for file in files if file.is_file())
    return Check(name, "ok", f"{path} holds an index of {size / MIB:,.1f} MiB, with {free / 1024 / MIB:,.1f} GiB free")


def _check_server(connection: Connection) -> Iterator[Check]:
    client = connection.client
    version = client.version().version
    diagnosis = _diagnosis(client)
    if version != __version__:
        remedy = "Upgrade the older one." if connection.remote_url else "Run `oce stop`, and start it again."
        yield Check("Server", "warning", f"{client.url} runs oce {version}, and this is {__version__}. {remedy}")
    elif connection.notices:
        yield Check("Server", "warning", " ".join(connection.notices))
    else:
        yield Check("Server", "ok", f"oce {version} at {client.url}")
    if diagnosis is None:
        for part in client.health().degraded:
            yield Check(part.capitalize(), "failed", "Out of order. `oce doctor` with the server's admin key says why.")
        return
    problems = dict(diagnosis.problems)
    if "database" not in problems:
        yield Check("Database", "ok", f"schema {diagnosis.schema_version}")
    if problem := problems.pop("vectors", None):
        yield Check("Model", "failed", problem)
    elif diagnosis.model:
        yield Check("Model", "ok", f"{diagnosis.model}, {diagnosis.dimensions} dimensions")
    elif diagnosis.vectors_enabled:
        yield Check("Model", "warning", "It is still loading or downloading; words match meanwhile. Check again later.")
    else:
        yield Check("Model", "ok", "none, since EMBED_ENABLED is false")
    for part, problem in problems.items():
        yield Check(part.capitalize(), "failed", problem)


def _diagnosis(client: Client) -> v1.Diagnosis | None:
    """None if the key is valid but is not the host's admin key."""
    try:
        return client.diagnose(v1.DiagnosisRequest(model_wait_seconds=_MODEL_SECONDS))
    except RequestRefused as refusal:
        if refusal.status != 403:
            raise
        return None


def _check_repos() -> Iterator[Check]:
    with Repos() as repos:
        named = repos.all()
        gone = [repo for repo in named if (folder := repos.local_folder(repo)) and not folder.is_dir()]
    for repo in gone:
        yield Check("Repos", "failed", f"The folder {repo.source} is gone. Run `oce repos remove {repo.name}`.")
    if named and not gone:
        yield Check("Repos", "ok", f"{len(named):,} named")


def _check_index(root: Path, connection: Connection) -> Iterator[Check]:
    """Reports on an indexed tree. One that was never synced is not uploaded just for this check."""
    if not StateStore(connection.data, root, connection.remote_url).load().checkpoint_id:
        yield Check("Index", "warning", f"{root} is not indexed yet. The first search does that, as does `oce index`.")
        return
    try:
        with Workspace(root) as workspace:
            status = workspace.within(_INDEX_SECONDS).status(loading_seconds=_VECTOR_LOADING_SECONDS)
    except OceError as error:
        yield Check("Index", "failed", str(error))
        return
    counts = f"{status.ready:,} of {status.files:,} files of {root} are searchable"
    if status.unknown:
        yield Check("Index", "failed", " ".join([f"{counts}.", *status.notices]))
    elif status.pending:
        yield Check("Index", "warning", f"{counts} so far. `oce index` finishes the rest.")
    elif not status.files:
        yield Check("Index", "warning", f"No file of {root} is indexed. `oce status --skipped` says why.")
    elif status.vectors == "off":
        yield Check("Index", "ok", counts)
    else:
        yield Check("Index", "ok", f"{counts}, and {status.embedded:,} of {status.chunks:,} chunks by meaning")
