"""Whole commands on one tree: the first answer, an unchanged tree, an edit, a restart. And the same at scale."""

import secrets
import shutil
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import mkdtemp
from time import perf_counter, sleep

from engines import Oce, Semble, Versions
from figures import Row, Samples
from stored import full_answers, warm_times

from oce.client.sync.store import StateStore

QUERIES = (
    "where are session cookies signed",
    "how is configuration loaded from files and environment variables",
    "how are errors caught and reported to the caller",
    "parse command line arguments",
    "acquire a lock with a timeout",
    "cache eviction",
    "get_user",
    "tests for invalid input",
    "how is a write retried when the connection or the device times out",
    "I want to add a hook that runs before each request is handled and cleans up afterwards; which code must change?",
    "check that a user has permission to open a file",
    "how is a checksum of the data computed and verified",
    "where is a request dispatched to its handler",
    "set_default",
    "convert a time to the local zone",
    "how are log messages formatted and filtered by level",
    "register a callback that runs when the state changes",
    "what happens when a transaction is rolled back after an error",
    "read a large upload in chunks without loading it into memory",
    "how is the size of a request limited",
    "generate a random key",
    "where is a name validated and normalised before the lookup",
)

_SETTLING_SECONDS = 2.1  # the client reads a fresher file again at every sync


def python_files_of(package: Path, scratch: Path) -> Path:
    """A copy of the package's Python files, which both products index."""
    copy = scratch / "python-files"
    for file in package.rglob("*.py"):
        (copy / file.relative_to(package)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy / file.relative_to(package))
    sleep(_SETTLING_SECONDS)
    return copy


def measure_commands(
    root: Path, scratch: Path, versions: Versions, semble: Semble | None, runs: int, repeats: int
) -> Iterator[Row]:
    """With the default settings, so the tree is being embedded during the later searches. The products take turns."""
    first, unchanged = "Django: empty data directory to first answer", "Django: `oce search`, unchanged tree"
    samples = Samples()
    for _ in range(runs):
        for version, python in versions.items():
            oce, queries = Oce(Path(mkdtemp(dir=scratch)), python=python), iter(QUERIES)
            try:
                samples.add(first, "s", version, oce.search(root, next(queries)))
                samples.add(unchanged, "s", version, *(oce.search(root, query) for query in islice(queries, repeats)))
                edited = _edits(oce, root, islice(queries, repeats))
                samples.add("Django: `oce search` after one edit", "s", version, *edited)
            finally:
                oce.stop()
            samples.add("Django: server restart to first answer", "s", version, _restart(oce, next(queries)))
        if semble:
            cache = Path(mkdtemp(dir=scratch))
            samples.add(first, "s", "semble", semble.search(cache, root, QUERIES[0]))
            samples.add(unchanged, "s", "semble", *(semble.search(cache, root, one) for one in QUERIES[1:][:repeats]))
    return samples.rows()


def _restart(oce: Oce, query: str) -> float:
    with oce.serving() as server:
        ((_, answer),) = server.ask_each([(query, oce.scope())])
        if "Path: " not in answer or "not searched" in answer:
            raise SystemExit(f"No full answer after a restart: {answer[-300:]}")
        return perf_counter() - server.launched


def measure_inline(root: Path, scratch: Path) -> Iterator[Row]:
    oce = Oce(Path(mkdtemp(dir=scratch)), vectors=False)
    with oce.serving() as server:
        oce.index(root)
        scopes = ({"added_blobs": sorted(StateStore(oce.data, root, "").load().unpacked().names)}, oce.scope())
        times = warm_times(server, [(query, scope) for query in QUERIES[:10] for scope in scopes], rounds=20)
    name = "Django: warm query with every name inline, p50"
    yield Row(name, median(times[::2]), "ms", "with a checkpoint", median(times[1::2]))


def measure_scale(root: Path, scratch: Path, versions: Versions, repeats: int) -> Iterator[Row]:
    """Vectors are off. No request is asked twice."""
    samples = Samples()
    for version, python in versions.items():
        oce, queries = Oce(Path(mkdtemp(dir=scratch)), vectors=False, python=python), iter(QUERIES)
        with oce.serving() as server:
            samples.add("Linux: fully indexed", "s", version, oce.search(root, next(queries)))
            workers_alive = server.peak_bytes()
            questions = [(query, oce.scope()) for query in islice(queries, 2 * repeats + 1)]
            samples.add("Linux: a new question, p50", "ms", version, *full_answers(server.ask_each(questions)))
            unchanged = [oce.search(root, query) for query in islice(queries, repeats)]
            samples.add("Linux: `oce search`, unchanged tree", "s", version, *unchanged)
            samples.add(
                "Linux: `oce search` after one edit", "s", version, *_edits(oce, root, islice(queries, repeats))
            )
            peak = max(workers_alive, server.peak_bytes())
            samples.add("Linux: peak memory of the server and its workers", "GB", version, peak / 1e9)
        shutil.rmtree(oce.data.path)
    return samples.rows()


def _edits(oce: Oce, root: Path, queries: Iterable[str]) -> list[float]:
    """Each search is for words and for a new name, and must find that name. The file is restored afterwards."""
    sizes = {file: file.stat().st_size for file in source_files(root)[::50]}
    file = max(sizes, key=lambda file: sizes[file] if sizes[file] < 50_000 else 0)
    original, times = file.read_bytes(), []
    try:
        for query in queries:
            name = f"mark_{secrets.token_hex(4)}"
            definition = f"def {name}(): pass" if file.suffix == ".py" else f"void {name}(void) {{}}"
            file.write_bytes(original + f"\n{definition}\n".encode())
            times.append(oce.search(root, f"{name} {query}", expected=name))
    finally:
        file.write_bytes(original)
    return times


def source_files(root: Path) -> list[Path]:
    return sorted(file for file in root.rglob("*") if file.suffix in (".py", ".c") and not file.is_symlink())
