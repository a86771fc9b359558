"""Which files define an identifier and which use it, from the postings alone."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from oce.domain.index import bm25
from oce.domain.index.segment import Indices, Scores, sum_by_group
from oce.domain.index.snapshot import Snapshot
from oce.domain.indexing.own_names import unpack_own_names
from oce.domain.indexing.structure import CALLABLE_KINDS, LABEL_KINDS, TYPE_KINDS, Definition
from oce.domain.indexing.terms import Field, Terms, hashed, whole_words
from oce.domain.retrieval.chunk_scores import ChunkScores
from oce.domain.retrieval.lexical import by_file

_MAX_DEFINING_CHUNKS = 150
_MAX_SAME_NAME = 3


class NameMatch(NamedTuple):
    file: int
    chunk: int
    definition: Definition
    certainty: float
    """From 0 to 1: how surely this is what the name means."""
    name_index: int
    """Which of the requested names it defines."""


def whole_terms(names: Sequence[str]) -> Terms:
    return Field.BODY.of(whole_words(names))


def using(snapshot: Snapshot, names: Sequence[str]) -> Scores:
    """For each file, the idf of those names that it holds."""
    terms, repeats = np.unique(whole_terms(names), return_counts=True)
    term, file, frequency = by_file(snapshot, snapshot.find(terms))
    term_weights = repeats * bm25.idf(np.bincount(term, minlength=len(terms)), len(snapshot.files)) ** 2
    return sum_by_group(file, term_weights[term] * bm25.tf_weight(frequency), len(snapshot.files))


def defining(snapshot: Snapshot, names: Sequence[str]) -> ChunkScores:
    """How many of the names each chunk defines. A common name counts little."""
    term, chunk, _ = snapshot.find(Field.SYMBOL.of(hashed(name.casefold() for name in names)))
    defined, term = np.unique(term, return_inverse=True)
    names = [names[index] for index in defined.tolist()]
    doc_freq = np.bincount(snapshot.find(whole_terms(names)).term, minlength=len(names))
    term_weights = (
        bm25.idf(doc_freq, len(snapshot.chunks)) / np.maximum(np.bincount(term, minlength=len(names)), 1) ** 0.7
    )
    return ChunkScores.summed(chunk, term_weights[term])


def definers(snapshot: Snapshot, names: Sequence[str]) -> dict[str, list[tuple[int, Definition]]]:
    """Name -> each file that defines it, with the definition. A name defined all over the tree is left out."""
    term, chunk, _ = snapshot.find(Field.SYMBOL.of(hashed(name.casefold() for name in names)))
    is_rare = np.bincount(term, minlength=len(names))[term] <= _MAX_DEFINING_CHUNKS
    found: dict[str, list[tuple[int, Definition]]] = {}
    for index, number in sorted(zip(term[is_rare].tolist(), chunk[is_rare].tolist(), strict=True)):
        file, (start_line, end_line, *_) = int(snapshot.file_of[number]), snapshot.chunks[number].tolist()
        defined = snapshot.files[file].facts.defined_between(start_line, end_line)
        found.setdefault(names[index], []).extend((file, one) for one in defined if one.name == names[index])
    return found


def definitions_of(snapshot: Snapshot, names: Sequence[str], relevance: Scores) -> list[NameMatch]:
    """The definitions that names written as code may mean."""
    matches = snapshot.find(Field.SYMBOL.of(hashed(name.rpartition(".")[2].casefold() for name in names)))
    roles = snapshot.roles[snapshot.file_of[matches.chunk]]
    order = np.lexsort((matches.term, matches.chunk, -relevance[matches.chunk], roles > 0))[:_MAX_DEFINING_CHUNKS]
    found = []
    for index, chunk in zip(matches.term[order].tolist(), matches.chunk[order].tolist(), strict=True):
        number, lines = snapshot.file_of.item(chunk), snapshot.chunks[chunk].tolist()[:2]
        file = snapshot.files[number]
        qualifier, _, name = names[index].rpartition(".")
        for definition in file.facts.defined_between(*lines):
            if definition.name.casefold() == name.casefold() and definition.kind not in LABEL_KINDS:
                certainty = _certainty(file.path, definition, qualifier, name)
                found.append(NameMatch(number, chunk, definition, certainty, index))
    return found


def _certainty(path: str, definition: Definition, qualifier: str, name: str) -> float:
    kind = definition.kind
    certainty = 1.0 if kind in TYPE_KINDS else 0.85 if kind in CALLABLE_KINDS - {"constructor"} | {"module"} else 0.5
    holder = qualifier.rpartition(".")[2]
    if holder and not f".{definition.qualified_name}".endswith(f".{holder}.{name}"):
        certainty *= 0.7 if holder.casefold() in f"{path}/{definition.qualified_name}".casefold() else 0.35
    return certainty * (1.0 if definition.name == name else 0.5)


class Usage:
    """The users of each file, computed on demand so that an edit costs no pass over the tree."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._users: dict[int, tuple[Indices, Scores]] = {}

    def users_of(self, files: Sequence[int]) -> list[tuple[Indices, Scores]]:
        """For each of these, the other files that name what it defines, and how much of it each names."""
        if new := [file for file in files if file not in self._users]:
            self._users.update(zip(new, self._find(new), strict=True))
        return [self._users[file] for file in files]

    def _find(self, files: Sequence[int]) -> list[tuple[Indices, Scores]]:
        snapshot, total = self._snapshot, len(self._snapshot.files)
        symbols, wholes, counts = unpack_own_names([snapshot.files[file].facts.packed_own_names for file in files])
        owners = np.repeat(np.arange(len(files)), counts)
        definers = by_file(snapshot, snapshot.find(symbols))
        same_name = np.maximum(np.bincount(definers.term, minlength=len(symbols)), 1)
        kept = np.flatnonzero(same_name <= _MAX_SAME_NAME)
        term, user, _ = by_file(snapshot, snapshot.find(wholes[kept]))
        elsewhere = user != np.array(files)[owners[kept]][term]
        name, user = kept[term[elsewhere]], user[elsewhere]
        pairs, places = np.unique(owners[name] * total + user, return_inverse=True)
        users, amounts = pairs % total, sum_by_group(places, 1 / same_name[name], len(pairs)).round(6)
        bounds = np.searchsorted(pairs, total * np.arange(len(files) + 1)).tolist()
        return [(users[start:end], amounts[start:end]) for start, end in pairwise(bounds)]
