"""What the query for call chains and the search for one share."""

import asyncio
from collections.abc import Sequence

from oce.application.snapshots.files import read_contents
from oce.application.snapshots.graphs import GraphView
from oce.contract.words import count
from oce.domain.graph.call_paths import PathFinder
from oce.domain.graph.calls import Calls
from oce.domain.graph.symbols import Symbol
from oce.domain.ports import BlobStore

_READ_SECONDS = 30.0


def calls_in(opened: GraphView, blobs: BlobStore) -> Calls:
    """A graph's calls, for use in another thread. Which files they read is known only as they are followed."""
    loop = asyncio.get_running_loop()

    def read_file(number: int) -> bytes:
        file = opened.graph.snapshot.files[number]
        reading = asyncio.run_coroutine_threadsafe(read_contents(blobs, opened.view.tenant, [file]), loop)
        return reading.result(_READ_SECONDS).get(file.name, b"")

    return Calls(opened.graph, read_file)


def no_chain_notice(
    finder: PathFinder, source: str, target: str, sources: Sequence[Symbol], targets: Sequence[Symbol]
) -> str:
    if set(sources) == set(targets):
        return f"Both ends name {source!r}, and no chain of calls leads back to it. Name two different symbols."
    missing = f"No call chain leads from {source!r} to {target!r}"
    if reverse := finder.between(targets, sources, 1, exact_only=False).chains:
        return f"{missing}, but one of {count(len(reverse[0]), 'call')} leads the other way. Swap the two names."
    return (
        f"{missing}. Calls through a dependency, by reflection or on a value of unknown type may not be seen: "
        f"ask for the callers of {target!r}."
    )
