"""What a scope's commits say: why something changed, how often, by whom, and with what."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from oce.application.bus import Query
from oce.application.graph_results import name_notices, overload_notices
from oce.application.notices import answer_fields, misspelt_filter_notices, omitted_notices
from oce.application.requests import prepare_request
from oce.application.scheduling import in_slow_thread, in_thread
from oce.application.snapshots.cache import ScopeRef, Snapshots, View
from oce.contract.commits import MAX_LISTED_CHANGES, file_history_notice, is_fix
from oce.contract.schemas import graph as schemas
from oce.contract.words import listed
from oce.domain.globs import is_whole_tree, matches_any
from oce.domain.graph.edges import Graph
from oce.domain.graph.lookup import find_files, find_symbols, paths_under, place_of
from oce.domain.graph.symbols import WHOLE_FILE, Symbol, SymbolTable
from oce.domain.history.index import History
from oce.domain.history.rendering import render_commits
from oce.domain.history.timeline import Timeline
from oce.domain.question.parsing import parse_question
from oce.domain.retrieval.filters import allowed_files

_NO_COMMITS = "No commits are indexed, so there is no history."
_WIDEN = "widen the window with `oce index --git-window-days N`"

_MAX_LISTED = 10
_MAX_CHANGES = 20


class ReadHistory(Query[schemas.History]):
    scope: ScopeRef
    text: str
    paths: Sequence[str]
    limit: int
    offset: int


async def read_history(snapshots: Snapshots, query: ReadHistory) -> schemas.History:
    view = await snapshots.open(query.scope)
    text, notices = await prepare_request(view, query.text)
    return await in_slow_thread(_history, view, replace(query, text=text), notices)


def _history(view: View, query: ReadHistory, notices: list[str]) -> schemas.History:
    snapshot = view.snapshot
    history = snapshot.derived(History)
    timeline = history.timeline
    known = timeline.paths
    window = _window(timeline)
    begins = f"It begins on {datetime.fromtimestamp(window.since, UTC).date()}."
    exclusions = [pattern for pattern in query.paths if pattern.startswith("!") and pattern not in known]
    named = {pattern: _paths_for(view, known, pattern) for pattern in query.paths if pattern not in exclusions}
    if any(map(is_whole_tree, named)):
        named = {}
    paths = [path for found in named.values() for path in found] if named else known
    if exclusions:
        paths = [path for path in paths if matches_any(path, exclusions)]
    numbers = timeline.touching(paths)
    cut = [commit.id[:10] for commit in timeline.cut_commits(without=numbers)] if query.paths else []
    if not timeline.commits:
        notices.append(_NO_COMMITS)
    elif cut:
        notices.append(
            f"Only {MAX_LISTED_CHANGES:,} paths of a commit are indexed, so {listed(cut)} may be missing here. "
            "`git log -- PATH` lists every commit."
        )
    elif untouched := [pattern for pattern, found in named.items() if not timeline.touching(found)]:
        notices.append(f"No commit in the window changed {listed(untouched)}. {begins} Check the path, or {_WIDEN}.")
        notices += misspelt_filter_notices(snapshot, untouched)
    elif exclusions and not numbers:
        notices.append(f"Every changed file is left out by {listed(exclusions)}. Leave out less.")
    if query.text and numbers:
        among = set(numbers)
        numbers = [number for number in history.search(parse_question(query.text)) if number in among]
        if not numbers:
            notices.append(f"No commit in the window matches. {begins} Try other words, or {_WIDEN}.")

    end = query.offset + query.limit
    omitted = max(len(numbers) - end, 0)
    asked = set(paths)
    commits = []
    for commit in (timeline.commits[number] for number in numbers[query.offset : end]):
        changes = sorted(commit.changes, key=lambda change: change.path not in asked)[:_MAX_CHANGES]
        commits.append(
            schemas.Commit(
                id=commit.id,
                author=commit.author,
                email=commit.email,
                time=commit.time,
                message=commit.message,
                is_fix=is_fix(commit),
                files=len(commit.changes),
                changes=changes,
            )
        )
    present = [path for path in dict.fromkeys(paths) if named or path in snapshot.by_path]
    busiest = sorted(present, key=lambda path: (-len(timeline.touching([path])), path))[:end]
    co_changes = timeline.co_changes(paths) if named else []
    return schemas.History(
        **answer_fields(view, notices + omitted_notices(omitted, end, "a path or more words")),
        commits=commits,
        omitted=omitted,
        activity=timeline.activity(paths),
        files=[schemas.FileActivity(path=path, **timeline.activity([path])._asdict()) for path in busiest],
        owners=timeline.owners(paths)[:_MAX_LISTED],
        co_changed=[each for each in co_changes if each.path in snapshot.by_path][:_MAX_LISTED],
        window=window,
    )


def _window(timeline: Timeline) -> schemas.Window:
    times = [commit.time for commit in timeline.commits]
    return schemas.Window(since=min(times, default=0), until=max(times, default=0), complete=False)


def _paths_for(view: View, known: Sequence[str], pattern: str) -> list[str]:
    """The paths that a pattern stands for. It may be a file (even a deleted one), a folder or a glob."""
    if pattern in known:
        return [pattern]
    files = find_files(view.snapshot, pattern)
    return (
        list(dict.fromkeys(view.snapshot.files[file].path for file in files))
        or paths_under(known, pattern)
        or [path for path in known if matches_any(path, [pattern])]
    )


class ReadSymbolHistory(Query[schemas.History]):
    """The history of the file that defines a symbol. Only a client has the checkout in which to trace its lines."""

    history: ReadHistory
    name: str
    locate_only: bool


async def read_symbol_history(snapshots: Snapshots, query: ReadSymbolHistory) -> schemas.History:
    view = await snapshots.open(query.history.scope)
    definition, notices = await in_thread(_locate, view, query.name, query.history.paths)
    if definition and not query.locate_only:
        text, request_notices = await prepare_request(view, query.history.text)
        notices += [file_history_notice("the server has no checkout", definition.path), *request_notices]
        of_file = replace(query.history, text=text, paths=[definition.path])
        answer = await in_slow_thread(_history, view, of_file, notices)
        return answer.model_copy(update={"definition": definition})
    nothing = schemas.Activity(commits=0, added=0, deleted=0, fixes=0, last_time=0)
    return schemas.History(
        **answer_fields(view, notices),
        commits=[],
        omitted=0,
        activity=nothing,
        files=[],
        owners=[],
        co_changed=[],
        window=_window(Timeline([])),
        definition=definition,
    )


def _locate(view: View, name: str, patterns: Sequence[str]) -> tuple[schemas.TracedDefinition | None, list[str]]:
    # Definitions need no links, so none are waited for.
    graph = Graph(view.snapshot, {})
    symbols = find_symbols(graph.table, name)
    if not symbols:
        return None, name_notices(graph, name, [])
    allowed = allowed_files(view.snapshot, patterns)
    if not (within := [symbol for symbol in symbols if allowed[symbol.file]]):
        path = place_of(graph.table, symbols[0]).path
        return None, [f"{name!r} is not defined in {listed(patterns)}, but it is in {path}."]
    place = place_of(graph.table, within[0])
    notices = [f"{notice} This is the history of {place.label}." for notice in name_notices(graph, name, within)]
    notices += [f"{notice} The history covers all of them." for notice in overload_notices(graph, within[:1])]
    return schemas.TracedDefinition(**vars(place), ranges=_ranges(graph.table, within[0])), notices


def _ranges(table: SymbolTable, symbol: Symbol) -> list[tuple[int, int]]:
    """The lines of a definition and of its overloads."""
    if symbol.definition == WHOLE_FILE:
        return [(1, place_of(table, symbol).end_line)]
    symbols = table.of(symbol.file)
    offset = table.snapshot.line_offset(symbols.file)
    overloads = (one for n, one in enumerate(symbols.definitions) if symbols.canonical(n) == symbol.definition)
    return [(offset + one.start_line, offset + one.end_line) for one in overloads]


class SearchCommits(Query[str]):
    scope: ScopeRef
    text: str
    max_chars: int
    alone: bool
    """No search of the code goes with it, to give the notices about the request."""


async def search_commits(snapshots: Snapshots, query: SearchCommits) -> str:
    view = await snapshots.open(query.scope)
    text, notices = await prepare_request(view, query.text)

    def work() -> str:
        history = view.snapshot.derived(History)
        commits = history.timeline.commits
        found = [commits[number] for number in history.search(parse_question(text))[:_MAX_LISTED]]
        note = "No commit matches." if commits else _NO_COMMITS
        if found:
            note = "The matching commits did not fit."
        notes = "".join(f"\nNote: {notice}" for notice in notices) if query.alone else ""
        return ((render_commits(found, query.max_chars - len(notes)) or f"Note: {note}") + notes)[: query.max_chars]

    return await in_thread(work)
