"""Queries on the code graph: find a symbol, list its neighbours, count symbols and edges."""

from dataclasses import replace
from math import floor
from time import monotonic

from oce.application.bus import Query
from oce.application.graph_results import MAX_CANDIDATES, name_notices, overload_notices, with_graphs
from oce.application.notices import omitted_notices
from oce.application.scheduling import in_slow_thread, lock_for
from oce.application.snapshots.cache import ScopeRef
from oce.application.snapshots.files import read_lines
from oce.application.snapshots.graphs import Graphs
from oce.contract.schemas.graph import GraphStats, Neighbor, Neighbors, Symbols
from oce.contract.words import count, listed
from oce.domain.graph.counts import GraphCounts, graph_counts
from oce.domain.graph.edges import Graph
from oce.domain.graph.lookup import Place, find_symbols, place_of
from oce.domain.graph.neighbours import MAX_EXPANDED, Neighbourhood, Step, Traversal, neighbourhood
from oce.domain.index.snapshot import Snapshot
from oce.domain.ports import BlobStore

_COUNT_SECONDS = 30.0


class ReadLinks(Query[int]):
    """Have a scope's links extracted. Returns how many files are still to do."""

    scope: ScopeRef


async def read_links(graphs: Graphs, query: ReadLinks) -> int:
    return (await graphs.open(query.scope)).unlinked


class FindSymbol(Query[Symbols]):
    scope: ScopeRef
    name: str
    limit: int
    offset: int


async def find_symbol(graphs: Graphs, query: FindSymbol) -> Symbols:
    opened = await graphs.open(query.scope)
    graph = opened.graph

    def work() -> Symbols:
        symbols = find_symbols(graph.table, query.name)
        page = symbols[query.offset :][: query.limit]
        shown = [place_of(graph.table, symbol) for symbol in page]
        omitted = max(len(symbols) - query.offset - query.limit, 0)
        notices = omitted_notices(omitted, query.offset + query.limit, "a longer name, such as Class.method")
        notices += overload_notices(graph, page)
        if not symbols:
            notices = name_notices(graph, query.name, [])
        return Symbols(**opened.answer_fields(notices), results=shown, omitted=omitted)

    return await with_graphs([graph], work)


class FindNeighbours(Query[Neighbors]):
    scope: ScopeRef
    name: str
    traversal: Traversal
    limit: int
    offset: int


async def find_neighbours(graphs: Graphs, blobs: BlobStore, query: FindNeighbours) -> Neighbors:
    opened = await graphs.open(query.scope)
    graph = opened.graph

    def work() -> tuple[list[Place], Neighbourhood, list[str]]:
        starts = find_symbols(graph.table, query.name)
        traversal = query.traversal
        # Nothing calls an environment variable, so its callers are taken to be its readers.
        if "call" in traversal.edges and any(map(graph.strings.is_variable, starts)):
            traversal = replace(traversal, edges={*traversal.edges, "reference"})
        found = neighbourhood(graph, starts, traversal)
        notices = name_notices(graph, query.name, starts)
        if found.truncated:
            notices.append(f"Only {MAX_EXPANDED} symbols were followed. Lower the depth, or name one symbol.")
        if found.unresolved and "call" in query.traversal.edges:
            notices.append(f"Calls to {listed(sorted(found.unresolved))} are left out: too many definitions match.")
        if found.other_edges:
            notices.append(f"`neighbors` lists {count(found.other_edges, 'other use')}, such as a reference or import.")
        if found.unlikely:
            notices.append(
                f"Left out: {count(found.unlikely, 'unlikely result')}, matched by name alone or through a base with "
                "many overrides. To list all, set include_unlikely (--include-unlikely)."
            )
        elif found.filtered and not found.steps:
            notices.append("There are results, but none of that folder, kind or confidence. Ask without the filter.")
        elif starts and not found.steps:
            notices.append(
                "None was found. Uses through a framework or reflection, or from another repository, cannot be seen."
            )
        notices += overload_notices(graph, starts)
        return [place_of(graph.table, symbol) for symbol in starts[:MAX_CANDIDATES]], found, notices

    candidates, found, notices = await with_graphs([graph], work)
    shown = found.steps[query.offset :][: query.limit]
    omitted = max(len(found.steps) - query.offset - query.limit, 0)
    notices += omitted_notices(omitted, query.offset + query.limit, "a folder, or exact edges only")
    sites = [(graph.snapshot.files[step.edge.source.file], step.edge.line) for step in shown]
    texts = await read_lines(blobs, opened.view.tenant, sites)
    results = [_to_neighbor(graph, step, text) for step, text in zip(shown, texts, strict=True)]
    return Neighbors(
        **opened.answer_fields(notices),
        candidates=candidates,
        results=results,
        omitted=omitted,
        unlikely=found.unlikely,
    )


def _to_neighbor(graph: Graph, step: Step, text: str) -> Neighbor:
    edge = step.edge
    source, target = place_of(graph.table, edge.source), place_of(graph.table, edge.target)
    site = graph.snapshot.line_offset(graph.snapshot.files[edge.source.file]) + edge.line
    reached = source if step.incoming else target
    return Neighbor(
        path=reached.path,
        line=site if step.incoming else target.line,
        symbol=reached.symbol,
        kind=reached.kind,
        confidence="exact" if edge.exact else "probable",
        edge=edge.kind,
        direction="in" if step.incoming else "out",
        depth=step.depth,
        source=source.label,
        target=target.label,
        evidence=f"{source.path}:{site}",
        text=text,
        probability=floor(edge.weight * 100) / 100,
    )


class CountGraph(Query[GraphStats]):
    scope: ScopeRef


async def count_graph(graphs: Graphs, query: CountGraph) -> GraphStats:
    opened = await graphs.open(query.scope)
    cached = opened.view.snapshot.derived(_CachedCounts)

    def work() -> GraphCounts:
        # Counting resolves every name, so it uses a graph of its own, which blocks no query and is then freed.
        deadline = monotonic() + (0 if opened.unlinked else _COUNT_SECONDS)
        return graph_counts(Graph(opened.view.snapshot, opened.graph.links), lambda: monotonic() < deadline)

    counts = cached.counts
    if counts is None:
        # One count at a time leaves a thread for the tenant's other graph queries.
        async with lock_for((CountGraph, opened.view.tenant)):
            counts = cached.counts or await in_slow_thread(work)
    notices = []
    if not opened.unlinked:
        cached.counts = counts
        if left := counts.uncounted_files:
            notices.append(
                f"The edges of {left:,} files are not counted: the count stops after {_COUNT_SECONDS:.0f} s."
            )
    return GraphStats(**opened.answer_fields(notices), **vars(counts))


class _CachedCounts:
    def __init__(self, _: Snapshot) -> None:
        self.counts: GraphCounts | None = None
