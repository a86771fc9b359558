"""The files that a case is asked about, as path -> text."""

import contextlib
import os
import stat
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from oce.client.errors import OceError
from oce.client.git import list_tree, read_blobs
from oce.client.sync.commit_log import commit_blobs
from oce.client.walk.options import WalkOptions
from oce.client.walk.working_tree import walk
from oce.contract.admission.refusals import content_refusal
from oce.contract.data_dir import DataDir
from oce.contract.decoding import NotText, decode_text
from oce.evaluation.cases import Case, Tree
from oce.evaluation.repositories import GITHUB, git, git_directory, locate

MAX_FILE_BYTES = 1_000_000


@dataclass(frozen=True)
class Corpus:
    folder: Path
    files: dict[str, str]
    absent: list[str] = field(default_factory=list)
    """Paths that the commit lists, but whose content the repository lacks."""
    blobs: dict[str, str | None] = field(default_factory=dict)
    """Git object id -> its text; None if it is too large or is not text."""

    def check_labels(self, cases: Iterable[Case]) -> None:
        """A label that no engine could return would pass for poor ranking."""
        for case in cases:
            for path in sorted(case.relevant):
                if path not in self.files and path not in self.absent:
                    raise OceError(
                        f"Case {case.id}: `{'gold' if path in case.gold else 'secondary'}` names {path}, which is not"
                        f" among the text files of {self.folder / case.root} at {case.commit or 'present'}."
                        " If the file has moved, correct the case; if it has gone, delete the case."
                    )


def read_corpus(tree: Tree, pattern: str = GITHUB, previous: Corpus | None = None) -> Corpus:
    """`pattern` says where an owner/name repository is, as in `clones/{owner}+{name}`.

    Blobs that `previous` holds are not read from git again.
    """
    folder = locate(tree.repo, tree.commit, pattern)
    return _at_commit(folder, tree, previous.blobs if previous else {}) if tree.commit else _working_tree(folder, tree)


def read_history(corpus: Corpus, tree: Tree) -> dict[str, str]:
    """The tree's commit and its recent ancestors as our client uploads them, as path -> content."""
    if not tree.commit and not (corpus.folder / ".git").exists():
        return {}
    blobs = commit_blobs(git_directory(corpus.folder), head=tree.commit or "HEAD", prefix=tree.root)
    return {blob.path: blob.content or "" for blob in blobs}


def _in_scope(path: str, tree: Tree) -> bool:
    def within(folder: str) -> bool:
        return f"{path}/".startswith(f"{folder}/")

    return (not tree.root or within(tree.root)) and not any(map(within, tree.exclude))


def _at_commit(folder: Path, tree: Tree, known: Mapping[str, str | None]) -> Corpus:
    """Every UTF-8 text file within the size limit, exactly as committed."""
    run = partial(git, folder)
    listed = {
        path: entry
        for path, entry in list_tree(run, "--full-tree", tree.commit, "--", *filter(None, [tree.root])).items()
        if stat.S_ISREG(entry.mode) and _is_utf8_text(os.fsencode(path)) and _in_scope(path, tree)
    }
    entries = {entry.object_id: entry for entry in listed.values()}
    sizes = _sizes(folder, tree.commit, entries.keys() - known.keys())
    blobs = {blob: known.get(blob) for blob in entries if blob in known or blob in sizes}
    small = [entries[blob]._replace(size=size) for blob, size in sizes.items() if size <= MAX_FILE_BYTES]
    for entry, content in zip(small, read_blobs(run, small), strict=True):
        if _is_utf8_text(content):
            blobs[entry.object_id] = content.decode()
    files = {path: text for path, entry in listed.items() if (text := blobs.get(entry.object_id)) is not None}
    return Corpus(folder, files, [path for path, entry in listed.items() if entry.object_id not in blobs], blobs)


def _is_utf8_text(raw: bytes) -> bool:
    return b"\0" not in raw and raw.decode(errors="replace").encode() == raw


def _sizes(folder: Path, commit: str, blobs: set[str]) -> dict[str, int]:
    """The sizes of the blobs that are present. In a partial clone only rev-list survives an absent one."""
    objects = git(folder, "rev-list", "--objects", "--no-object-names", "--missing=print", f"{commit}^{{tree}}")
    present = "".join(f"{blob}\n" for blob in blobs.intersection(objects.decode().split()))
    lines = git(folder, "cat-file", "--batch-check", given=present.encode()).decode().splitlines()
    return {words[0]: int(words[2]) for words in map(str.split, lines) if words[1] == "blob"}


def _working_tree(folder: Path, tree: Tree) -> Corpus:
    """The files that our client would walk, since a working tree also holds secrets and ignored files."""
    files = {}
    for candidate in walk(folder, WalkOptions(max_file_bytes=MAX_FILE_BYTES), DataDir.locate().path).files:
        if _in_scope(candidate.path, tree):
            with contextlib.suppress(NotText):
                text = decode_text((folder / candidate.path).read_bytes())
                if not content_refusal(candidate.path, text.encode()):
                    files[candidate.path] = text
    return Corpus(folder, dict(sorted(files.items())))
