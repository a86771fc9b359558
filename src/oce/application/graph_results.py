"""Helpers that the graph queries share to build their results."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AsyncExitStack, ExitStack
from itertools import islice
from typing import TypeVar

from oce.application.scheduling import in_slow_thread, lock_for
from oce.application.unparsed import unparsed_notices
from oce.contract.schemas.graph import Affected, AffectedTest
from oce.contract.words import listed
from oce.domain.graph.edges import Graph
from oce.domain.graph.impact import AffectedSymbol
from oce.domain.graph.lookup import overload_lines, place_of
from oce.domain.graph.selection import TestFile
from oce.domain.graph.suggestions import similar_names
from oce.domain.graph.symbols import Symbol
from oce.domain.indexing.structure import CALLABLE_KINDS
from oce.domain.question.urls import urls_in

T = TypeVar("T")

MAX_CANDIDATES = 20
_MAX_TESTS_NAMED = 10
_MAX_OVERLOAD_NOTICES = 3


async def with_graphs(graphs: Iterable[Graph], work: Callable[[], T]) -> T:
    """Run `work` in a thread, with these graphs to itself. It takes no thread while it waits for them."""
    ordered = sorted(set(graphs), key=id)

    def locked() -> T:
        # The thread of an abandoned query may not have stopped yet.
        with ExitStack() as locks:
            for graph in ordered:
                locks.enter_context(graph.lock)
            return work()

    async with AsyncExitStack() as turns:
        for graph in ordered:
            await turns.enter_async_context(lock_for(graph))
        return await in_slow_thread(locked)


def name_notices(graph: Graph, name: str, symbols: Sequence[Symbol]) -> list[str]:
    """A notice if a name matches no symbol, or more than one."""
    if not symbols:
        similar = similar_names(graph.snapshot, name)
        if unparsed := unparsed_notices(graph.table, name):
            return [*unparsed, f"Did you mean {listed(similar)}?"] if similar else unparsed
        if reads := graph.strings.readers(name):
            files = [(graph.snapshot.files[file], line) for file, line in reads[:MAX_CANDIDATES]]
            places = ", ".join(f"{file.path}:{graph.snapshot.line_offset(file) + line}" for file, line in files)
            more = f" and {len(reads) - len(files):,} more" if len(reads) > len(files) else ""
            return [f"No indexed file sets the environment variable {name}. It is read at {places}{more}."]
        hints = ["For a URL's handler, ask for `routes`."] if urls_in(name) else []
        if similar:
            hints.append(f"Did you mean {listed(similar)}?")
        hint = " ".join(hints) or "If a dependency defines it, grep finds its uses."
        return [f"No file or definition in this tree is named {name!r}. {hint}"]
    if len(symbols) == 1:
        return []
    labels = [place_of(graph.table, symbol).label for symbol in symbols[:MAX_CANDIDATES]]
    return [
        f"{len(symbols):,} definitions are named {name!r}. To ask about one, name it: {listed(labels, len(symbols))}."
    ]


def overload_notices(graph: Graph, symbols: Sequence[Symbol]) -> list[str]:
    """Where the first few symbols' other overloads are. A place gives only the first, which may have no body."""
    return [
        f"{place_of(graph.table, symbol).label} has further overloads, by line: {listed(list(map(str, lines)))}."
        for symbol in symbols[:_MAX_OVERLOAD_NOTICES]
        if (lines := overload_lines(graph.table, symbol))
    ]


def to_affected(graph: Graph, affected: AffectedSymbol) -> Affected:
    place = place_of(graph.table, affected.symbol)
    return Affected(
        path=place.path,
        line=_line_of_use(graph, affected),
        symbol=place.symbol,
        kind=place.kind,
        confidence="exact" if affected.exact else "probable",
        score=round(affected.score, 3),
        depth=len(affected.chain),
        chain=_chain(graph, affected),
    )


def to_affected_test(graph: Graph, test: TestFile) -> AffectedTest:
    path = graph.snapshot.files[test.file].path
    if not test.tests:
        return AffectedTest(path=path, line=1, symbols=[], confidence="probable", score=round(test.score, 3), chain=[])
    places = [place_of(graph.table, affected.symbol) for affected in test.tests]
    # What a test defines for its own use is not worth naming beside it.
    functions = tuple(f"{place.symbol}." for place in places if place.kind in CALLABLE_KINDS)
    names = islice((place.symbol for place in places if not place.symbol.startswith(functions)), _MAX_TESTS_NAMED)
    first = test.tests[0]
    return AffectedTest(
        path=path,
        line=_line_of_use(graph, first),
        symbols=[name for name in names if name],
        confidence="exact" if first.exact else "probable",
        score=round(test.score, 3),
        chain=_chain(graph, first),
    )


def _line_of_use(graph: Graph, affected: AffectedSymbol) -> int:
    if not affected.chain:
        return place_of(graph.table, affected.symbol).line
    return graph.snapshot.line_offset(graph.snapshot.files[affected.symbol.file]) + affected.chain[-1].line


def _chain(graph: Graph, affected: AffectedSymbol) -> list[str]:
    symbols = [*(edge.target for edge in affected.chain), affected.symbol]
    return [place_of(graph.table, symbol).label for symbol in symbols]
