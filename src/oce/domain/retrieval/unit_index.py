"""The units of the candidate files, with their terms in order. They are computed from content and cached by file."""

import re
import threading
from codecs import BOM_UTF8
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from oce.domain.index.segment import IndexedFile, Indices, Scores, runs, sum_by_group
from oce.domain.index.snapshot import Snapshot
from oce.domain.indexing import terms
from oce.domain.indexing.structure import CALLABLE_KINDS, TYPE_KINDS
from oce.domain.retrieval.line_kinds import LineKind, line_kinds
from oce.domain.retrieval.token_arrays import Hashes, TokenArrays, group_sums, term_hashes, token_hashes, word_hashes
from oce.domain.retrieval.units import Unit, cut_units

_CACHED_FILES = 500
_FILTER_BITS = 16
_MAX_LINE_CHARS = 400
_GENERATED = re.compile(
    rb"do not edit|@generated|auto-?generated|(?:automatically|code|file (?:is|was)) generated", re.I
)
_GENERATED_WITHIN_BYTES = 600
_CONSTRUCTORS = frozenset({"__init__", "__new__", "constructor", "initialize", "__construct", "new"})

ROW = np.dtype(
    [
        ("start_line", "i4"),
        ("end_line", "i4"),
        ("code_lines", "i4"),
        ("name", "i8"),
        ("owner", "i8"),
        ("definition", "i4"),
        ("is_function", "?"),
        ("is_type", "?"),
        ("is_constructor", "?"),
        ("is_inline_test", "?"),
        ("holds_signature", "?"),
    ]
)
"""`name` and `owner` are token hashes of the definition and its class; `definition` is its line, or 0."""


class UnitPostings(NamedTuple):
    term: Indices
    """This and the next two are parallel: an index among the wanted hashes, a unit that holds it, and how often."""
    unit: Indices
    frequency: Indices
    lengths: Indices
    """The length of every unit."""


class Column:
    """One sequence of hashes for each unit, joined end to end."""

    def __init__(self, hashes: Hashes, lengths: Sequence[int] | Indices) -> None:
        self.hashes = hashes
        self.lengths = np.asarray(lengths, dtype=np.intp)

    @classmethod
    def of_terms(cls, tokens: Iterable[Sequence[bytes]]) -> "Column":
        found, lengths = terms.terms_of(tokens)
        return cls(term_hashes(found), lengths)

    @classmethod
    def of_parts(cls, names: Iterable[str]) -> "Column":
        found, lengths = terms.part_terms(names)
        return cls(term_hashes(found), lengths)

    @classmethod
    def of_tokens(cls, tokens: Sequence[Sequence[bytes]]) -> "Column":
        return cls(token_hashes(list(chain.from_iterable(tokens))), list(map(len, tokens)))

    @classmethod
    def joined(cls, columns: Sequence["Column"]) -> "Column":
        return cls(np.concatenate([one.hashes for one in columns]), np.concatenate([one.lengths for one in columns]))

    @cached_property
    def unit_of(self) -> Indices:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def first(self, count: int) -> "Column":
        """The first `count` items of each unit."""
        lengths = np.minimum(self.lengths, count)
        return Column(self.hashes[runs(np.cumsum(self.lengths) - self.lengths, lengths)], lengths)

    def postings(self, wanted: Hashes) -> UnitPostings:
        """A hash that is wanted twice is found under its first index."""
        # A table of the low bits rules out most positions before the slower binary search.
        maybe = np.zeros(1 << _FILTER_BITS, dtype=np.bool_)
        maybe[wanted & (len(maybe) - 1)] = True
        positions = maybe.take(self._low_bits).nonzero()[0]
        hashes, order = self.hashes[positions], np.argsort(wanted, kind="stable")
        term = order[np.minimum(wanted[order].searchsorted(hashes), len(wanted) - 1)]
        pairs, counts = np.unique((term << 32 | self.unit_of[positions])[wanted[term] == hashes], return_counts=True)
        return UnitPostings(pairs >> 32, pairs & 0xFFFF_FFFF, counts, self.lengths)

    def count(self, wanted: Hashes) -> Scores:
        """How many of each unit's items are among a few hashes."""
        positions = np.concatenate([(self.hashes == one).nonzero()[0] for one in wanted])
        return np.bincount(self.unit_of[positions], minlength=len(self.lengths)).astype(np.float64)

    @cached_property
    def _low_bits(self) -> Indices:
        return self.hashes & ((1 << _FILTER_BITS) - 1)

    def shared_ngrams(self, other: "Column", size: int) -> Scores:
        """How many runs of `size` items each unit shares with `other`. A run that many units hold counts less."""
        ngram, unit, *_ = self._ngrams(size).postings(other._ngrams(size).hashes[size - 1 :])
        return sum_by_group(unit, 1 / np.bincount(ngram)[ngram], len(self.lengths))

    def _ngrams(self, size: int) -> "Column":
        """The hash of the `size` items that end at each position."""
        mixed = self.hashes.copy()
        for back in range(1, size):
            mixed[back:] += self.hashes[:-back] * (1_000_003**back)
        ngrams = Column(mixed, self.lengths)
        ngrams.unit_of = self.unit_of
        return ngrams


class FileUnits:
    def __init__(self, file: IndexedFile, content: bytes) -> None:
        bom_bytes = len(BOM_UTF8) if content.startswith(BOM_UTF8) else 0
        content = content[bom_bytes:]
        lines = content.split(b"\n")
        self.kinds = line_kinds(file.facts, lines) if content else bytearray(1)
        self.units = cut_units(file.facts.definitions, lines, self.kinds) if content else []
        self.is_generated = bool(_GENERATED.search(content, 0, _GENERATED_WITHIN_BYTES))
        names, owners = list(map(_name, self.units)), list(map(_owner, self.units))
        self.rows = np.array(list(map(self._row, self.units)), dtype=ROW)
        hashes = word_hashes([*(name.rstrip("?!=") for name in names), *owners])
        self.rows["name"], self.rows["owner"] = hashes[: len(names)], hashes[len(names) :]

        heights = (self.rows["end_line"] - self.rows["start_line"] + 1).astype(np.intp)
        unit_lines = runs(self.rows["start_line"] - np.intp(1), heights)
        is_doc = np.frombuffer(self.kinds, dtype=np.uint8)[unit_lines] == LineKind.DOC
        offsets = np.append(0, np.flatnonzero(np.frombuffer(content + b"\n", dtype=np.uint8) == ord("\n")) + 1)
        self.start_bytes = bom_bytes + offsets[self.rows["start_line"] - 1]
        self.end_bytes = bom_bytes + offsets[self.rows["end_line"]] - 1
        code_chars = group_sums(np.diff(offsets)[unit_lines] * ~is_doc, heights) - 1
        self.chars = code_chars.clip(0, _MAX_LINE_CHARS * group_sums(1 - is_doc, heights))

        text = TokenArrays(content)
        first_tokens = text.starts.searchsorted(offsets)

        def tokens_on(is_wanted: NDArray[np.bool_]) -> tuple[Indices, Indices]:
            """The positions of the tokens on some of `unit_lines`, and how many each unit has."""
            counts = np.diff(first_tokens)[unit_lines] * is_wanted
            return runs(first_tokens[unit_lines], counts), group_sums(counts, heights)

        def terms_column(positions: Indices, lengths: Indices) -> Column:
            found, counts = text.terms_at(positions)
            return Column(found, group_sums(counts, lengths))

        code, lengths = tokens_on(~is_doc)
        self.columns = {
            "tokens": Column(text.hashes[code], lengths),
            "code": terms_column(code, lengths),
            "doc": terms_column(*tokens_on(is_doc)),
            "name": Column.of_parts(names),
            "owner": Column.of_parts(owners),
        }

    def _row(self, unit: Unit) -> tuple[Any, ...]:
        """Without the hashes, which are made for all rows at once."""
        one = unit.definition
        return (
            unit.start_line,
            unit.end_line,
            self.kinds.count(LineKind.CODE, unit.start_line - 1, unit.end_line),
            0,
            0,
            one.line if one else 0,
            bool(one and one.kind in CALLABLE_KINDS),
            bool(one and one.kind in TYPE_KINDS),
            bool(one and (one.kind == "constructor" or one.name in _CONSTRUCTORS)),
            bool(one and one.qualified_name.startswith(("tests.", "test."))),
            unit.holds_signature,
        )


def _name(unit: Unit) -> str:
    return unit.definition.name if unit.definition else ""


def _owner(unit: Unit) -> str:
    """The name of the class that the unit is a part of, or is."""
    if not unit.definition:
        return ""
    if unit.definition.kind in TYPE_KINDS:
        return unit.definition.name
    return unit.definition.qualified_name.removesuffix(unit.definition.name).rstrip(". >").rpartition(".")[2]


_cache: WeakKeyDictionary[IndexedFile, FileUnits] = WeakKeyDictionary()
_cache_lock = threading.Lock()


def units_of(file: IndexedFile, content: bytes) -> FileUnits:
    if not content:  # the blob was erased during the search
        return FileUnits(file, content)
    with _cache_lock:
        found = _cache.pop(file, None)
    found = found or FileUnits(file, content)
    with _cache_lock:
        _cache[file] = found
        if len(_cache) > _CACHED_FILES:
            del _cache[next(iter(_cache))]
    return found


class UnitIndex:
    """The units of several files, numbered in one sequence. An array has one entry for each unit."""

    def __init__(self, snapshot: Snapshot, numbers: Sequence[int], contents: Mapping[str, bytes]) -> None:
        """`numbers` is not empty. A file that `contents` lacks has no units."""
        self.numbers = np.array(numbers, dtype=np.intp)
        self.files = [units_of(file, contents.get(file.name, b"")) for file in map(snapshot.files.__getitem__, numbers)]
        self.units = [unit for file in self.files for unit in file.units]
        self.counts = np.array([len(file.units) for file in self.files], dtype=np.intp)
        self.file_of = np.repeat(np.arange(len(numbers)), self.counts)
        """An index into `numbers` and `files`."""
        self.rows = np.frombuffer(b"".join(file.rows.data for file in self.files), dtype=ROW)
        self.chars = np.concatenate([file.chars for file in self.files])
        firsts = (np.cumsum(self.counts) - self.counts).tolist()
        self._rows_by_file = {n: (first, file.rows) for n, first, file in zip(numbers, firsts, self.files, strict=True)}
        self.tokens, self.code, self.doc, self.name, self.owner = (
            Column.joined([file.columns[column] for file in self.files])
            for column in ("tokens", "code", "doc", "name", "owner")
        )

    def __len__(self) -> int:
        return len(self.units)

    def unit_at(self, number: int, line: int) -> int | None:
        """The unit that holds a line of one of the snapshot's files."""
        first, rows = self._rows_by_file.get(number, (0, self.rows[:0]))
        position = int(rows["end_line"].searchsorted(line))
        return first + position if position < len(rows) and rows["start_line"][position] <= line else None

    def best_in_file(self, scores: Scores) -> Scores:
        return _best_in_group(self.file_of, scores)

    def best_in_definition(self, scores: Scores) -> Scores:
        return _best_in_group(self.definition_of, scores)

    @cached_property
    def definition_of(self) -> Indices:
        """A number that the windows of one definition share."""
        lines = np.where(self.rows["definition"] > 0, self.rows["definition"], self.rows["start_line"])
        return np.unique((self.file_of << 32) + lines, return_inverse=True)[1]


def _best_in_group(groups: Indices, scores: Scores) -> Scores:
    best = np.zeros(groups.max(initial=0) + 1)
    np.maximum.at(best, groups, scores)
    return best[groups]
