"""Commands that remove stored data."""

from typing import TYPE_CHECKING, Annotated

import typer

from oce.cli.admin import admin_client
from oce.cli.options import Json, single_repo_option
from oce.cli.terminal import print_escaped, print_result
from oce.client.errors import OceError
from oce.contract.data_dir import DataDir
from oce.contract.limits import DEFAULT_KEEP_DAYS, MAX_KEEP_DAYS, readable_size
from oce.contract.words import count

if TYPE_CHECKING:
    from oce.contract.schemas.garbage import Lifted, Reclaimed

_PATHS_SHOWN = 20

DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would go, and remove nothing.")]


def gc(
    keep_days: Annotated[
        int, typer.Option(min=0, max=MAX_KEEP_DAYS, metavar="N", help="Keep what was used in this many days.")
    ] = DEFAULT_KEEP_DAYS,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Remove what no repo or recently used scope needs."""
    from oce.client.sync.store import forget_vanished_trees
    from oce.contract.schemas.garbage import GcRequest

    with admin_client() as client:
        report = client.collect_garbage(GcRequest(keep_days=keep_days, dry_run=dry_run))
    if not dry_run:
        forget_vanished_trees(DataDir.locate())
    _report("reclaim", "Reclaimed", report, as_json)


def erase(
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="[PATH]...", help="As hits cite it. Every version is erased.")
    ] = None,
    blob: Annotated[list[str] | None, typer.Option(metavar="NAME", help="One version, by its blob's name.")] = None,
    repo: Annotated[list[str] | None, single_repo_option("Alone, erase this repo; otherwise look only in it.")] = None,
    lift: Annotated[bool, typer.Option("--lift", help="Let these erased files be uploaded again.")] = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Remove files or a repo from the server now, as for a leaked secret."""
    from oce.client.repos import Repos

    named = (paths or (), blob or (), repo[0] if repo else None)
    with Repos() as repos:
        if lift:
            _report_lifted(repos.lift_erasure(*named, dry_run=dry_run), as_json)
            return
        report = repos.erase(*named, dry_run=dry_run)
    if (paths or blob) and not report.blobs:
        raise OceError("No stored content has that path or name. Give the path from the tree's root, as hits cite it.")
    if not as_json:
        for path, blobs in sorted(report.paths.items())[:_PATHS_SHOWN]:
            print_escaped(f"{path}  ({count(blobs, 'blob')})")
        if len(report.paths) > _PATHS_SHOWN:
            print(f"and {len(report.paths) - _PATHS_SHOWN:,} more; --json lists them")
    _report("erase", "Erased", report, as_json)


def _report_lifted(report: "Lifted", as_json: bool) -> None:
    if not report.paths:
        raise OceError("Nothing erased has that path or name. Give the path from the tree's root, as hits cite it.")
    what = f"{count(sum(report.paths.values()), 'blob')} of {count(len(report.paths), 'file')}"
    print_result(report.model_dump(), f"{'Would lift' if report.dry_run else 'Lifted'} the erasure of {what}.", as_json)


def _report(verb: str, past: str, report: "Reclaimed", as_json: bool) -> None:
    """Print what was removed. A notice means that removal is incomplete, so the exit status is then 1."""
    text = (
        f"{f'Would {verb}' if report.dry_run else past} {count(report.blobs, 'blob')} "
        f"({readable_size(report.content_bytes)} of text), {count(report.checkpoints, 'checkpoint')} "
        f"and {count(report.vectors, 'vector')}."
    )
    print_result(report.model_dump(), text, as_json, report.notices)
    if report.notices:
        raise typer.Exit(1)
