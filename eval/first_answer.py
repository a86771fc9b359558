"""How soon a checkout can be searched, and how long a warm query takes.

Run it as `.venv/bin/python eval/first_answer.py CHECKOUT`. Every run has a new server and an empty data directory.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

import httpx

from oce.client.sync.store import StateStore
from oce.contract.data_dir import DataDir, ServerRecord
from oce.contract.schemas import v1
from oce.settings import Settings

QUERIES = (
    "where does the application start",
    "how is configuration loaded from files and environment variables",
    "how are errors caught and reported to the caller",
    "parse command line arguments",
    "serialize an object to JSON",
    "logging",
    "__init__",
    "README.md",
    "tests for invalid input",
    "documentation on installing and deploying",
    "TypeError: 'NoneType' object is not callable in get_default()",
    "I want to add a hook that runs before each request is handled and cleans up afterwards; which code must change?",
)

_OCE = (sys.executable, "-P", "-m", "oce")
_START_SECONDS = 120
_COMMAND_SECONDS = 3600


@dataclass(frozen=True)
class Run:
    start_seconds: float
    first_answer_seconds: float
    embedded_seconds: float
    warm_ms: list[float]
    status: v1.Status


def measure(root: Path, *, vectors: bool, rounds: int) -> Run:
    with TemporaryDirectory() as folder:
        data = DataDir.locate(Path(folder))
        environment = _environment(data, vectors)
        launched = perf_counter()
        with _server(data, environment) as server:
            started = perf_counter()
            # The real command, so that its own start and the walk are counted.
            first = json.loads(_oce(environment, root, "search", QUERIES[0]))
            answered = perf_counter()
            if first["pending"] or first["unknown"] or not first["hits"]:
                sys.exit(f"The first answer is not a full one: {first['notices']}")

            status = v1.Status.model_validate_json(_oce(environment, root, "index", "--wait"))
            embedded = perf_counter()
            if vectors and status.embedded < status.chunks:
                sys.exit(f"The tree is not fully embedded: {status.notices}")

            warm_ms = _warm_queries(server, StateStore(data, root, "").load().checkpoint_id, rounds)
    return Run(started - launched, answered - started, embedded - started, warm_ms, status)


def _warm_queries(server: ServerRecord, checkpoint_id: str, rounds: int) -> list[float]:
    headers = {"Authorization": f"Bearer {server.api_key}"}
    times = []
    with httpx.Client(base_url=server.url, headers=headers, timeout=60, trust_env=False) as http:
        for query in QUERIES * (1 + rounds):
            body = {"information_request": query, "blobs": {"checkpoint_id": checkpoint_id}}
            began = perf_counter()
            response = http.post("/agents/codebase-retrieval", json=body)
            times.append(1000 * (perf_counter() - began))
            text = response.raise_for_status().json()["formatted_retrieval"]
            # An empty or degraded answer is quicker, and would flatter the figure.
            if "\nPath: " not in text or "\nNote: Search by meaning" in text:
                sys.exit(f"No full answer to {query!r}: {text[-300:]}")
    return times[len(QUERIES) :]  # the first round warms up


def _environment(data: DataDir, vectors: bool) -> dict[str, str]:
    """Default settings, whatever the caller's are."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("OCE_") and name.lower() not in Settings.model_fields
    }
    return {**inherited, "OCE_DATA_DIR": str(data.path), "EMBED_ENABLED": str(vectors)}


@contextmanager
def _server(data: DataDir, environment: Mapping[str, str]) -> Iterator[ServerRecord]:
    with data.log.open("wb") as log:
        process = subprocess.Popen([*_OCE, "serve", "--port", "0"], env=environment, stdout=log, stderr=log)
    try:
        deadline = perf_counter() + _START_SECONDS
        while (record := data.read_record()) is None:
            if process.poll() is not None or perf_counter() > deadline:
                sys.exit(f"The server did not start: {data.log.read_text()}")
            sleep(0.005)
        yield record
    finally:
        process.terminate()
        process.wait()


def _oce(environment: Mapping[str, str], root: Path, *arguments: str) -> str:
    command = [*_OCE, *arguments, "--root", str(root), "--json"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=_COMMAND_SECONDS)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def _spread(seconds: list[float]) -> str:
    return f"{median(seconds):.2f} s ({min(seconds):.2f} to {max(seconds):.2f})"


def _load() -> str:
    return f"{os.getloadavg()[0]:.2f}" if hasattr(os, "getloadavg") else "unknown"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--runs", type=int, default=3, help="runs with vectors off, and as many with them on")
    parser.add_argument("--rounds", type=int, default=20, help="how often each warm query is asked")
    options = parser.parse_args()
    if min(options.runs, options.rounds) < 1:
        parser.error("--runs and --rounds must be at least 1")

    for vectors in (False, True):
        load = _load()
        runs = [
            measure(options.checkout.resolve(), vectors=vectors, rounds=options.rounds) for _ in range(options.runs)
        ]
        warm_ms = [ms for run in runs for ms in run.warm_ms]
        status = runs[0].status
        print(f"Vectors {'on' if vectors else 'off'}: {status.files:,} files, {status.chunks:,} chunks")
        print(f"  server start    {_spread([run.start_seconds for run in runs])}")
        print(f"  first answer    {_spread([run.first_answer_seconds for run in runs])}")
        if vectors:
            print(f"  fully embedded  {_spread([run.embedded_seconds for run in runs])}")
        p95 = quantiles(warm_ms, n=20)[-1]
        print(f"  warm query      p50 {median(warm_ms):.1f} ms, p95 {p95:.1f} ms ({len(warm_ms)} queries)")
        print(f"  load average    {load} before, {_load()} after, on {os.cpu_count()} cores", flush=True)


if __name__ == "__main__":
    main()
