"""Explains why a path was skipped, and filters the skips that a server may be told of."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from oce.client.errors import OceError
from oce.client.git import run_git
from oce.client.schemas import base, repos
from oce.client.walk.options import WalkOptions
from oce.contract.admission.exclusions import VERSION_CONTROL_FOLDERS
from oce.contract.admission.refusals import printable_path
from oce.contract.blobs import well_formed
from oce.contract.globs import path_prefixes
from oce.contract.limits import MAX_NAMES, MAX_PATH_CHARS
from oce.contract.sparse import OUTSIDE_SPARSE_CHECKOUT

_BY_GIT = "ignored by git"
_BY_USER = "excluded by"


@dataclass(frozen=True)
class Verdict:
    path: str
    state: Literal["indexed", "skipped", "folder"]
    """`folder` means a folder that is not skipped as a whole."""
    skipped: Sequence[base.Skipped] = ()
    """The entry that hides the path, which may be a folder above it; for a `folder`, the entries below it."""


def explain(
    typed: str, skipped: Sequence[base.Skipped], root: Path | None, is_indexed: Callable[[str], bool]
) -> Verdict:
    """Say whether a path is indexed. `root` is the local tree, if any; `is_indexed` asks the server about a file."""
    path = posixpath.normpath(typed)
    if posixpath.isabs(path) or path.partition("/")[0] == "..":
        raise OceError(f"{typed} is outside {root or 'the repo'}. Give a path inside it.", "invalid_argument")
    shown = printable_path(well_formed(path))
    reasons = {entry.path: entry.reason for entry in skipped}
    prefixes = path_prefixes(f"{shown}/")
    is_sparse = OUTSIDE_SPARSE_CHECKOUT in map(reasons.get, (shown, *prefixes))
    if root and not (is_sparse or os.path.lexists(root / path)):
        near = _similar_path(root, path)
        remedy = f"Did you mean {near}?" if near else "Give the path from there, or from this folder."
        raise OceError(f"{root} has no {path}. {remedy}", "invalid_argument")
    for prefix in prefixes:
        if posixpath.basename(prefix[:-1]) in VERSION_CONTROL_FOLDERS:
            return Verdict(shown, "skipped", [base.Skipped(path=prefix, reason="version control data")])
        # Without its slash, a prefix is the file itself, or a link on the way to it.
        skipped_path = prefix if prefix in reasons else prefix[:-1]
        if skipped_path in reasons:
            reason = _with_rule(reasons[skipped_path], root, skipped_path)
            return Verdict(shown, "skipped", [base.Skipped(path=skipped_path, reason=reason)])
    below = [entry for entry in skipped if path == "." or entry.path.startswith(f"{shown}/")]
    if below or path == "." or (root and (root / path).is_dir()):
        return Verdict(shown, "folder", below)
    if is_indexed(path):
        return Verdict(shown, "indexed")
    remedy = "Check its spelling and case." if root else "If it should, run `oce status --why` in the checkout."
    raise OceError(f"The index has no file {path}. {remedy}", "invalid_argument")


def publishable(
    skipped: Mapping[str, str], root: Path, options: WalkOptions, *, remote: bool
) -> list[repos.SkippedPath]:
    """The skips to store with a repo. A remote server gets no untracked path, nor one that the user excluded."""
    if remote and options.include:
        return []
    paths = sorted(path for path, reason in skipped.items() if max(len(path), len(reason)) <= MAX_PATH_CHARS)
    if remote and paths:
        files = os.fsdecode(run_git(root, "ls-files", "-z") or b"").split("\0")
        tracked = {prefix for file in files for prefix in path_prefixes(file)}
        paths = [path for path in paths if path in tracked and not skipped[path].startswith(_BY_USER)]
    paths.sort(key=lambda path: skipped[path] != OUTSIDE_SPARSE_CHECKOUT)  # first, since answers tell of these
    return [repos.SkippedPath(path=path, reason=well_formed(skipped[path])) for path in paths[:MAX_NAMES]]


def _similar_path(root: Path, path: str) -> str:
    """The path on the disk whose every step is nearest to this one's; empty if there is none."""
    from difflib import get_close_matches

    found = ""
    for step in path.split("/"):
        try:
            names = [entry.name for entry in (root / found).iterdir()]
        except (OSError, ValueError):
            return ""
        if not (near := get_close_matches(step, names, n=1, cutoff=0.8)):
            return ""
        found = posixpath.join(found, near[0])
    return printable_path(well_formed(found))


def _with_rule(reason: str, root: Path | None, path: str) -> str:
    """Add the gitignore rule to a reason. The walk gets git's verdicts in bulk, which name no rule."""
    if not (root and reason.startswith(_BY_GIT)):
        return reason
    file = root / path
    stdin = os.fsencode(f"./{file.name}\0")
    output = run_git(file.parent, "--no-literal-pathspecs", "check-ignore", "--verbose", "-z", "--stdin", given=stdin)
    if not output:
        return reason
    source, line, pattern = output.decode(errors="replace").split("\0")[:3]
    return f"{_BY_GIT} ({source}, line {line}: {pattern}){reason.removeprefix(_BY_GIT)}"
