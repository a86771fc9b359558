"""Commands that act on a tree. Each syncs it first."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from oce.cli.options import Budget, IntentOption, Json, Languages, Paths, RepoName, RepoNames, Root, ShowSkips
from oce.cli.terminal import print_answer, print_escaped, print_json, print_notices, progress_display
from oce.client.errors import OceError
from oce.contract.commits import DEFAULT_WINDOW_DAYS, MAX_WINDOW_DAYS
from oce.contract.data_dir import DataDir
from oce.contract.intents import Detail
from oce.contract.limits import (
    DEFAULT_CONTEXT_TOKENS,
    DEFAULT_FILE_BYTES,
    MAX_BLOB_BYTES,
    MAX_BODY_BYTES,
    MAX_BUDGET_TOKENS,
    MAX_HITS,
    readable_size,
)

if TYPE_CHECKING:
    from oce.client.repos import NamedRepos, Repos
    from oce.client.workspace import Workspace
    from oce.contract.schemas.v1 import Status

_VECTOR_LOADING_SECONDS = 8.0


@contextmanager
def open_workspace(root: Path | None) -> Iterator["Workspace"]:
    from oce.client.workspace import Workspace

    with progress_display() as progress, Workspace(root, progress=progress) as workspace:
        yield workspace


@contextmanager
def open_repos() -> Iterator["Repos"]:
    from oce.client.repos import Repos

    with progress_display() as progress, Repos(progress=progress) as repos:
        yield repos


@contextmanager
def open_tree(root: Path | None, names: list[str] | None) -> Iterator["Workspace | NamedRepos"]:
    """Open the workspace or the repos that --root or --repo selects."""
    if not names:
        with open_workspace(root) as workspace:
            yield workspace
        return
    if root:
        raise OceError("--root and --repo both say where to look. Give one of them.")
    with open_repos() as repos:
        yield repos.open(*names)


def search(
    query: Annotated[
        str,
        typer.Argument(
            metavar="QUERY",
            help="A question, a name, a traceback or a diff; - reads standard input.",
            show_default=False,
        ),
    ] = "",
    root: Root = None,
    repo: RepoNames = None,
    like: Annotated[
        str | None, typer.Option(metavar="PATH:LINE", help="Find code like this, in place of a query.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, max=MAX_HITS, metavar="N", help="The most hits.", show_default="10 files")
    ] = None,
    intent: IntentOption = None,
    path: Paths = None,
    language: Languages = None,
    contains: Annotated[
        str, typer.Option(metavar="TEXT", help="Only hits with a line that holds this.", show_default=False)
    ] = "",
    regex: Annotated[
        bool, typer.Option("--regex", "-E", help="Read --contains as a Python regular expression.")
    ] = False,
    detail: Annotated[Detail, typer.Option(help="`locations` shows a line or two of each hit.")] = "code",
    budget: Annotated[
        int | None,
        typer.Option(
            min=1, max=MAX_BUDGET_TOKENS, metavar="TOKENS", help="Print an agent's answer, in at most this many tokens."
        ),
    ] = None,
    no_content: Annotated[bool, typer.Option("--no-content", help="Print only where the hits are.")] = False,
    as_json: Json = False,
) -> None:
    """Find the lines that matter for a question."""
    from oce.cli.reports import print_found
    from oce.client.notices import notices_not_in_text

    if like is not None and (query or intent):
        raise OceError("--like takes the place of a query and its intent. Give one or the other.")
    example, _, line = (like or "").rpartition(":")
    if like is not None and not (example and line.isdecimal()):
        raise OceError(f"--like needs a path and a line, such as src/app.py:40, not {like!r}.")
    if query == "-":
        query = read_standard_input()
    options: dict[str, Any] = {"limit": limit, "budget": budget, "detail": detail}
    options |= {"paths": path or (), "languages": language or (), "contains": contains, "regex": regex}
    with open_tree(root, repo) as tree:
        answer = (
            tree.similar(example, int(line), **options) if example else tree.search(query, intent=intent, **options)
        )
    if as_json:
        if no_content:
            for hit in answer.hits:
                hit.text, hit.signature = "", None
        print_json(answer.model_dump(exclude={"text"}))
    elif budget and not answer.hits:
        print_notices(["Nothing matched within the budget.", *answer.notices])
    elif budget and not no_content:
        print_escaped(answer.text)
        print_notices(notices_not_in_text(answer))
    else:
        print_found(answer, getattr(tree, "root", None), with_content=not no_content)


def context(
    task: Annotated[str, typer.Argument(metavar="TASK", help="What is to be done; - reads standard input.")],
    root: Root = None,
    repo: RepoName = None,
    budget: Budget = DEFAULT_CONTEXT_TOKENS,
    intent: IntentOption = None,
    path: Paths = None,
    language: Languages = None,
    as_json: Json = False,
) -> None:
    """Build a cited packet for a task, within a budget of tokens."""
    from oce.client.notices import notices_not_in_text

    if task == "-":
        task = read_standard_input()
    with open_tree(root, repo) as tree:
        packet = tree.context(task, budget=budget, intent=intent, paths=path or (), languages=language or ())
    if not as_json:
        packet.notices = notices_not_in_text(packet)
        size = f"{packet.tokens:,} tokens; reading the cited files whole takes {packet.whole_file_tokens:,}."
        if packet.citations:
            packet.notices.append(size)
    print_answer(packet, packet.text, as_json)


def index(
    root: Root = None,
    wait: Annotated[bool, typer.Option("--wait", help="Also wait until the vectors are made.")] = False,
    include: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="Index only what matches. Naming an excluded folder or file brings it in."),
    ] = None,
    exclude: Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Leave out what matches.")] = None,
    follow_gitignore: Annotated[
        bool | None, typer.Option(help="Leave out what git ignores.", show_default="follow")
    ] = None,
    max_file_bytes: Annotated[
        int | None,
        typer.Option(min=1, max=MAX_BLOB_BYTES, help="Skip larger files.", show_default=str(DEFAULT_FILE_BYTES)),
    ] = None,
    git: Annotated[bool | None, typer.Option(help="Index recent commits too.", show_default="git")] = None,
    git_window_days: Annotated[
        int | None,
        typer.Option(min=1, max=MAX_WINDOW_DAYS, help="How far back from HEAD.", show_default=str(DEFAULT_WINDOW_DAYS)),
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Forget the options remembered for this tree.")] = False,
    list_skipped: ShowSkips = False,
    as_json: Json = False,
) -> None:
    """Make a tree searchable. The options that choose its files are remembered, and patterns add up."""
    from oce.client.sync.store import StateStore
    from oce.client.walk.options import WalkOptions

    given = {
        "follow_gitignore": follow_gitignore,
        "max_file_bytes": max_file_bytes,
        "git": git,
        "git_window_days": git_window_days,
    }
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    with open_workspace(root) as workspace:
        if changes or include or exclude or reset:
            store = StateStore(DataDir.locate(), workspace.root, server="")
            options = replace(WalkOptions() if reset else store.load_options(), **changes)
            store.save_options(options.adding(workspace.root, include or (), exclude or ()))
        report = workspace.status(wait_for_vectors=wait)
    _report(workspace.root, report, as_json, list_skipped)
    if report.pending:
        raise OceError(f"Indexing has stalled with {report.pending:,} files to go. See the server's log.")
    if wait and report.vectors == "unavailable" and report.to_embed:
        raise OceError(f"Vectors could not be made. {report.vector_problem}")


def status(
    root: Root = None,
    repo: RepoName = None,
    list_skipped: ShowSkips = False,
    why: Annotated[str | None, typer.Option(metavar="PATH", help="Say whether this is indexed, or why not.")] = None,
    as_json: Json = False,
) -> None:
    """Show what is indexed, and why the rest is not."""
    if why is not None:
        from oce.cli.reports import print_verdict

        with open_tree(root, repo) as workspace:
            print_verdict(workspace.why(why), as_json)
        return
    with open_tree(root, repo) as workspace:
        report = workspace.status(loading_seconds=_VECTOR_LOADING_SECONDS)
    _report(getattr(workspace, "root", None), report, as_json, list_skipped)


def read_standard_input() -> str:
    from oce.contract.decoding import NotText, decode_text
    from oce.contract.requests import without_terminal_codes

    raw = sys.stdin.buffer.read(MAX_BODY_BYTES + 1)
    if len(raw) > MAX_BODY_BYTES:
        raise OceError(f"Standard input is over the limit of {readable_size(MAX_BODY_BYTES)}. Pipe in a part of it.")
    try:
        text = without_terminal_codes(decode_text(raw))
    except NotText as error:
        raise OceError(f"Standard input is not text ({error}).") from None
    if not text:
        raise OceError("Standard input is empty or closed. Pipe the text in, or give it in place of `-`.")
    return text


def _report(root: Path | None, report: "Status", as_json: bool, list_skipped: bool) -> None:
    from oce.cli.reports import print_status

    if as_json:
        print_json({"root": root and str(root), **report.model_dump()})
    else:
        print_status(root, report, list_skipped=list_skipped)
        print_notices(report.notices)
