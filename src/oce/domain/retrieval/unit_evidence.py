"""The retrieval signals of one question over the units of its best files, each computed on first use."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from oce.domain.index import bm25
from oce.domain.index.segment import Scores, sum_by_group
from oce.domain.indexing.terms import split_identifier, tokens
from oce.domain.question.lexicon import STOP_WORDS
from oce.domain.retrieval.evidence import Evidence
from oce.domain.retrieval.locations import Location
from oce.domain.retrieval.name_graph import NameGraph
from oce.domain.retrieval.token_arrays import term_hashes, word_hashes
from oce.domain.retrieval.unit_index import Column, UnitIndex, UnitPostings
from oce.domain.roles import Role

_TYPICAL_UNIT_TERMS = 80
_STOP_TERMS = Column.of_terms([[word.encode() for word in STOP_WORDS]]).hashes
_MAX_SCALED = 1.2
_MAX_TEXT_CHARS = 20_000


class UnitEvidence:
    """An array has one entry for each unit."""

    def __init__(self, evidence: Evidence, numbers: Sequence[int], contents: Mapping[str, bytes]) -> None:
        self.evidence = evidence
        self.question = evidence.question
        self.index = index = UnitIndex(evidence.snapshot, numbers, contents)
        self.rows = index.rows
        self.roles = evidence.snapshot.roles[index.numbers][index.file_of]
        terms = term_hashes(self.question.terms.terms)
        self.code_postings = index.code.postings(terms)
        self.doc_postings = index.doc.postings(terms)
        self.name_postings = index.name.postings(terms)
        self.owner_postings = index.owner.postings(terms)

    def scaled(self, scores: Scores) -> Scores:
        """The scores divided by the best competing one."""
        top = scores[self._competing].max(initial=0.0) or scores.max(initial=0.0)
        return np.minimum(scores / max(top, 1e-9), _MAX_SCALED)

    @cached_property
    def _competing(self) -> NDArray[np.bool_]:
        """The units that may set the scale. Tests and docs repeat the request's words, and would set it too high."""
        is_given = np.isin(self.index.numbers, list(self.evidence.given))[self.index.file_of]
        return np.isin(self.roles, [Role.SOURCE, *self.question.wanted_roles]) & ~is_given

    def bm25(self, postings: UnitPostings, term_weights: Scores) -> Scores:
        term, unit, frequency, lengths = postings
        gains = bm25.tf_weight(frequency, lengths[unit] / _TYPICAL_UNIT_TERMS, b=0.5)
        return sum_by_group(unit, term_weights[term] * gains, len(lengths))

    def covered(self, term_weights: Scores, *fields: UnitPostings) -> Scores:
        """The share of the weights whose terms each unit holds in any of the fields."""
        pairs = np.sort(np.concatenate([field.term * len(self.index) + field.unit for field in fields]))
        term, unit = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(self.index))  # quicker than np.unique
        return sum_by_group(unit, term_weights[term] / max(term_weights.sum(), 1e-9), len(self.index))

    def name_match(self, postings: UnitPostings) -> Scores:
        """The weight of the request's terms in a name, a little less for a long name."""
        term, unit, _, lengths = postings
        weight = sum_by_group(unit, self.evidence.lexical.term_weights[term], len(lengths))
        return self.scaled(weight / np.maximum(lengths, 1) ** 0.3)

    @cached_property
    def local_idf(self) -> Scores:
        """Each term's idf among these units. A word that is all over the best files picks no unit."""
        doc_freq = np.bincount(self.code_postings.term, minlength=len(self.question.terms.terms))
        return bm25.idf(doc_freq, len(self.index))

    @cached_property
    def code_match(self) -> Scores:
        return self.scaled(self.bm25(self.code_postings, self.evidence.lexical.term_weights))

    @cached_property
    def best_matches(self) -> Scores:
        """Near 1 for the few units outside tests that match best by words and names, and near 0 for the rest."""
        title_match = self.scaled(self.bm25(self.code_postings, self.evidence.title_weights))
        by_name = self.name_match(self.name_postings) + self.name_match(self.owner_postings) / 2 + self.named
        match: Scores = (self.code_match + title_match + by_name) * (self.roles != Role.TEST)
        return (match / max(float(match.max()), 1e-9)) ** 3

    def named_by(self, field: str, words: Sequence[str]) -> Scores:
        """1 for the units whose `name` or `owner` is one of the words; less when several definitions have it."""
        hashes = self.rows[field]
        is_named = np.isin(hashes, word_hashes(words))
        is_definition = self.rows["holds_signature"] & (self.roles != Role.TEST)
        if field == "owner":
            is_definition &= self.rows["is_type"]
        found = np.zeros(len(self.index))
        _, group = np.unique(hashes[is_named], return_inverse=True)
        found[is_named] = np.maximum(np.bincount(group, is_definition[is_named]), 1)[group] ** -0.5
        return found

    @cached_property
    def prose(self) -> Column:
        """The terms of the request's prose in order. A stop word is replaced, so that it is in no shared phrase."""
        prose = Column.of_terms([tokens(encoded(f"{self.question.title} {self.question.body}"))])
        prose.hashes[np.isin(prose.hashes, _STOP_TERMS)] = -1
        return prose

    @cached_property
    def title_words(self) -> list[str]:
        return [word for word in _words_of(self.question.title) if word not in STOP_WORDS]

    @cached_property
    def named(self) -> Scores:
        """From 0 to 1: whether the request has the unit's name as code in its title, in its prose, or anywhere."""
        question = self.question
        anywhere = [name for dotted in (*question.identifiers, *question.capitalised) for name in dotted.split(".")]
        in_title = [word for word in self.title_words if word in anywhere or len(split_identifier(word)) > 1]
        in_prose = list({*_words_of(f"{question.title} {question.body}")}.intersection(anywhere))
        return (self.named_by("name", in_title) + self.named_by("name", in_prose) + self.named_by("name", anywhere)) / 3

    def at_lines(self, locations: Sequence[Location]) -> Scores:
        """1 for the unit at the first location, 1/2 for that at the second, and so on."""
        found = np.zeros(len(self.index))
        for depth, (file, line, _) in enumerate(locations, 1):
            if (unit := self.index.unit_at(file, line)) is not None:
                found[unit] = max(found[unit], 1 / depth)
        return found

    @cached_property
    def source_frames(self) -> list[Location]:
        roles = self.evidence.snapshot.roles
        return [frame for frame in self.evidence.locations.frames if roles[frame.file] != Role.TEST]

    @cached_property
    def calls(self) -> NameGraph:
        return NameGraph(self.index, self.roles != Role.TEST)

    def terms_in(self, unit: int, *fields: UnitPostings) -> set[int]:
        return set().union(*(field.term[field.unit == unit].tolist() for field in fields))


def encoded(text: str) -> bytes:
    return text[:_MAX_TEXT_CHARS].encode(errors="replace")


def _words_of(text: str) -> list[str]:
    return [token.decode(errors="replace") for token in tokens(encoded(text))]
