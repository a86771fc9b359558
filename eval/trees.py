"""The trees of a set of cases as snapshots in this process, for fitting. Analysis and vectors are cached on disk."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np

from oce.contract.secrets.masking import mask
from oce.domain.blobs import Blob
from oce.domain.index.segment import IndexedFile, build_segments
from oce.domain.index.snapshot import Snapshot
from oce.domain.indexing.analysis import analyse
from oce.domain.indexing.embedding_text import embedding_texts
from oce.domain.indexing.facts import ANALYSER_VERSION, unpack
from oce.domain.indexing.indexed_text import indexed_text
from oce.domain.models import Prefixes
from oce.domain.ports import Vectors
from oce.evaluation.cases import Tree
from oce.evaluation.corpus import read_corpus, read_history
from oce.infrastructure.models import tasks
from oce.infrastructure.models.folder import LocalModel
from oce.infrastructure.models.local import DEFAULT_MODEL
from oce.infrastructure.syntax.parsing import parse

CACHE = Path(os.environ.get("FIT_CACHE") or Path(__file__).parent.parent / ".cache" / "fit")

_BATCH_SIZE = 200
_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS blobs (name TEXT PRIMARY KEY, path TEXT, record BLOB, content BLOB);
    CREATE TABLE IF NOT EXISTS trees (key TEXT PRIMARY KEY, names TEXT);
"""


class Trees(Mapping[str, bytes]):
    """Opens trees as snapshots, and maps the name of any blob in them to its text, as a search reads it."""

    def __init__(self, repositories: str) -> None:
        CACHE.mkdir(parents=True, exist_ok=True)
        self._repositories = repositories
        self._database = sqlite3.connect(CACHE / f"blobs-{ANALYSER_VERSION}.sqlite", timeout=600)
        self._database.executescript(_SCHEMA)
        self._last: Snapshot | None = None

    def __getitem__(self, name: str) -> bytes:
        select = "SELECT path, record, content FROM blobs WHERE name = ?"
        path, record, content = self._database.execute(select, (name,)).fetchone()
        return mask(indexed_text(path, content), unpack(record)[0].secrets)

    def __iter__(self) -> Iterator[str]:
        return (name for (name,) in self._database.execute("SELECT name FROM blobs"))

    def __len__(self) -> int:
        return self._database.execute("SELECT count(*) FROM blobs").fetchone()[0]

    def names(self, tree: Tree, *, commits: bool = False) -> frozenset[str]:
        """The blobs of the tree's files, or else of its commits."""
        key = repr((*tree, commits))
        if tree.commit and (row := self._database.execute("SELECT names FROM trees WHERE key = ?", (key,)).fetchone()):
            return frozenset(json.loads(row[0]))
        corpus = read_corpus(tree, self._repositories)
        texts = read_history(corpus, tree) if commits else corpus.files
        blobs = [blob for path, text in texts.items() if not (blob := Blob.admit(path, text.encode())).refusal]
        rows = [
            (blob.name, blob.path, analyse(blob.path, blob.content, parse), blob.content)
            for blob in blobs
            if not self._database.execute("SELECT 1 FROM blobs WHERE name = ?", (blob.name,)).fetchone()
        ]
        with self._database:
            self._database.executemany("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?, ?)", rows)
            self._database.execute("REPLACE INTO trees VALUES (?, ?)", (key, json.dumps([one.name for one in blobs])))
        return frozenset(blob.name for blob in blobs)

    def open(self, tree: Tree, *, history: bool = False) -> Snapshot:
        """Costs least when the tree that was opened last is similar."""
        members = self.names(tree) | self.names(tree, commits=True) if history else self.names(tree)
        segments = self._last.reusable_segments(members) if self._last else []
        select = "SELECT name, path, record FROM blobs WHERE name = ?"
        absent = sorted(members.difference(*(segment.names for segment in segments)))
        segments += build_segments(IndexedFile.load(*self._database.execute(select, (n,)).fetchone()) for n in absent)
        if self._last:
            self._last.forget_derived()
        self._last = Snapshot(segments, members, {}, _is_excluded, base=self._last)
        return self._last

    def in_order(self, trees: Collection[Tree]) -> list[Tree]:
        """The trees of one repository, each followed by the one that shares most with it."""
        left = {tree: self.names(tree) for tree in trees}
        ordered = [min(left, key=lambda tree: len(left[tree]))]
        while len(left) > 1:
            names = left.pop(ordered[-1])
            ordered.append(max(left, key=lambda tree: len(left[tree] & names)))
        return ordered

    def vectors(self, snapshot: Snapshot) -> Vectors:
        """One for each chunk."""
        files = snapshot.files
        return embed([text for file in files for text in embedding_texts(file.path, file.facts, self[file.name])])


def _is_excluded(_: IndexedFile) -> bool:
    return True


def embed(texts: Sequence[str]) -> Vectors:
    keys = [hashlib.sha256(text.encode(errors="replace")).digest()[:16] for text in texts]
    with closing(sqlite3.connect(CACHE / "vectors.sqlite", timeout=60)) as database:
        database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")

        def stored(key: bytes) -> tuple[bytes] | None:
            return database.execute("SELECT vector FROM vectors WHERE key = ?", (key,)).fetchone()

        absent = list({key: text for key, text in zip(keys, texts, strict=True) if not stored(key)}.items())
        for start in range(0, len(absent), _BATCH_SIZE):
            batch = dict(absent[start : start + _BATCH_SIZE])
            rows = zip(batch, map(bytes, tasks.embed(_model(), "", list(batch.values()))), strict=True)
            with database:
                database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
        return np.array([np.frombuffer(stored(key)[0], dtype=np.float32) for key in keys])


@cache
def _model() -> LocalModel:
    return tasks.locate(DEFAULT_MODEL, Prefixes())[0]
