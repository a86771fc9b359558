"""The retrieval signals of one question over a scope, each computed on first use."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import PurePosixPath

import numpy as np

from oce.contract.intents import Intent
from oce.domain.graph.edges import Graph
from oce.domain.history.index import History
from oce.domain.history.timeline import commit_weight
from oce.domain.index.segment import Scores, top_k
from oce.domain.index.snapshot import Snapshot
from oce.domain.indexing.structure import VALUE_KINDS
from oce.domain.question.parsing import Question, names_in
from oce.domain.question.query_terms import QueryTerms
from oce.domain.retrieval import names
from oce.domain.retrieval.chunk_scores import ChunkScores
from oce.domain.retrieval.lexical import Bm25Scorer
from oce.domain.retrieval.locations import QueryLocations, files_of_module, surroundings
from oce.domain.roles import Role, subject_of

_MAX_ANCHORS = 5
_SIMILAR_COMMITS = 10
_MAX_LOOKED_UP = 30
_MAX_SOLE = 3
_NEARLY = 0.8
_SHORT = 0.6
"""A `Question.length` of about three lines."""


class Evidence:
    """An array has one entry for each file, unless its name says chunks. None means that it does not apply."""

    def __init__(
        self,
        snapshot: Snapshot,
        question: Question,
        locations: QueryLocations,
        contents: Mapping[str, bytes],
        cosines: Scores | None,
        required_lines: Mapping[int, Sequence[int]] | None = None,
    ) -> None:
        """`contents` holds the files of `locations.files_to_read`. A cosine is NaN for a chunk with no vector.

        `required_lines` maps files to lines. If it is given, every hit must hold one of them.
        """
        self.snapshot = snapshot
        self.question = question
        self.locations = locations
        self.cosines = cosines
        self.required_lines = required_lines
        self.is_short = question.length < _SHORT
        self.lexical = Bm25Scorer(snapshot, question.terms)
        self.contents = contents

    def max_by_file(self, chunk_scores: Scores) -> Scores:
        return ChunkScores.positive(chunk_scores).max_by_file(self.snapshot)

    def by_file(self, scores: Mapping[int, float]) -> Scores:
        found = np.zeros(len(self.snapshot.files))
        found[list(scores)] = list(scores.values())
        return found

    def by_path(self, scores: Mapping[str, float]) -> Scores:
        return self.by_file(
            {file: score for path, score in scores.items() for file in self.snapshot.by_path.get(path, ())}
        )

    @cached_property
    def best_chunk(self) -> Scores:
        return self.max_by_file(self.lexical.chunks)

    @cached_property
    def title_weights(self) -> Scores:
        """The weight in the title of each of the request's terms, times its idf."""
        return self.question.terms.weights_in(self.question.title) * self.lexical.idf

    @cached_property
    def best_for_title(self) -> Scores | None:
        """The best chunk's BM25 for the title, if the request has more than that."""
        if not (self.question.body or self.question.sections.code):
            return None
        return self.max_by_file(self.lexical.chunks_for(self.title_weights))

    @cached_property
    def error_coverage(self) -> Scores | None:
        """The largest share of the request's error messages that one chunk holds."""
        weights = self.question.terms.weights_in(self.question.sections.errors) * self.lexical.idf
        return self.max_by_file(self.lexical.coverage_for(weights)) if weights.any() else None

    @cached_property
    def intent(self) -> Intent:
        """The request's intent, unless it looks up a name that turns out to be a file's and no function's or type's."""
        is_defined = any(match.definition.kind not in VALUE_KINDS for match in self.definitions)
        if self.question.intent == "symbol" and not is_defined and self._named_or_same_name:
            return "path"
        return self.question.intent

    @cached_property
    def _named_or_same_name(self) -> list[int]:
        """The files that a lookup names, with or without their suffix."""
        name = "".join(self.question.identifiers[:1])
        same_subject = self.snapshot.by_subject.get(subject_of(f"{name}.any"), ())
        return (
            list(self.locations.named)
            or [file for file in same_subject if PurePosixPath(self.snapshot.files[file].path).stem == name][
                :_MAX_ANCHORS
            ]
        )

    @cached_property
    def wants_tests(self) -> bool:
        """Whether the request asks for tests, or may: it is short, starts from a file, and mentions tests."""
        if self.intent not in ("explore", "edit2ripple"):
            return self.intent == "code2test"
        return bool(self.anchors) and Role.TEST in self.question.wanted_roles and self.is_short

    @cached_property
    def given(self) -> frozenset[int]:
        """The anchors of a request that surely asks for other files. They come last in the answer."""
        named = {file for file in self.anchors if file in self.locations.named}
        if self.intent == "code2test":
            return frozenset(file for file in named if self.snapshot.roles[file] != Role.TEST)
        return frozenset(named if self.intent == "edit2ripple" else ())

    @cached_property
    def leading(self) -> list[int]:
        """The files that come first: those a short request names, a trace ends in, or that hold a one-word request."""
        if self.intent == "trace2code" and self.is_short:
            return [frame.file for frame in self.locations.frames[:1] if self.snapshot.roles[frame.file] != Role.TEST]
        if self.intent == "comment2context":
            return self.anchors
        if self.intent == "explore" and self.is_short:
            return self.anchors or self._holding_rare_word
        if self.intent == "symbol" and not self.looked_up:
            return self._holding_rare_word
        return self._named_or_same_name if self.intent == "path" else []

    @cached_property
    def _holding_rare_word(self) -> list[int]:
        """The files that hold a request of one word, if they are few. Near matches must not hide them."""
        word = self.question.text.strip()
        if not word.isidentifier():
            return []
        files: list[int] = np.flatnonzero(names.using(self.snapshot, [word])).tolist()
        return files if len(files) <= _MAX_ANCHORS else []

    @cached_property
    def looked_up(self) -> list[names.NameMatch]:
        """The definitions that a lookup of a name means: the most certain ones, with tests last."""
        if self.intent != "symbol":
            return []
        best: dict[int, float] = {}
        for match in self.definitions:
            best[match.name_index] = max(best.get(match.name_index, 0.0), match.certainty)
        return [match for match in self.definitions if match.certainty >= _NEARLY * best[match.name_index]][
            :_MAX_LOOKED_UP
        ]

    @cached_property
    def sole_definitions(self) -> list[names.NameMatch]:
        """The definitions of those names in a short request that have only one."""
        counts = Counter(match.name_index for match in self.definitions)
        sole = [match for match in self.definitions if counts[match.name_index] == 1]
        return sole[:_MAX_SOLE] if self.intent == "explore" and self.is_short else []

    @cached_property
    def required_files(self) -> list[int]:
        """The files to read whatever their rank."""
        defining = (match.file for match in (*self.looked_up, *self.sole_definitions))
        return [*self.leading, *sorted(self.given), *defining]

    @cached_property
    def modules(self) -> Scores | None:
        """The files that the request's dotted names, such as `shop.tax.vat`, point into."""
        found = {file: 1.0 for name in self.question.identifiers for file in files_of_module(self.snapshot, name)}
        return self.by_file(found) if found else None

    @cached_property
    def definitions(self) -> list[names.NameMatch]:
        return names.definitions_of(self.snapshot, self.question.identifiers, self.lexical.chunks)

    @cached_property
    def defining_chunks(self) -> ChunkScores:
        """For each chunk, its share of the requested names that it defines. A file counts once for a name."""
        found: dict[int, float] = defaultdict(float)
        best: dict[int, dict[int, names.NameMatch]] = {}
        for match in sorted(self.definitions, key=lambda match: (match.certainty, -match.chunk)):
            best.setdefault(match.name_index, {})[match.file] = match
        for matches in best.values():
            norm = sum(match.certainty**2 for match in matches.values()) ** 0.5
            for match in matches.values():
                found[match.chunk] += match.certainty**2 / norm
        return ChunkScores(np.array(list(found), dtype=np.intp), np.array(list(found.values())))

    @cached_property
    def compound_chunks(self) -> ChunkScores:
        return names.defining(self.snapshot, self.question.compounds)

    @cached_property
    def anchors(self) -> list[int]:
        """The files that the request starts from: those that it names, or else those that define its names."""
        if self.intent in ("path", "symbol", "trace2code"):
            return []
        named = sorted(self.locations.named, key=lambda file: (-self.locations.named[file], self.snapshot.roles[file]))
        if named or self.question.intent != "code2test":
            return named[:_MAX_ANCHORS]
        source = self.snapshot.roles == Role.SOURCE
        return top_k(self.defining_chunks.sum_by_file(self.snapshot) * source, 1) or top_k(self.best_chunk * source, 1)

    @cached_property
    def same_name(self) -> Scores | None:
        """Files that are named after an anchor, or after a failing test."""
        snapshot = self.snapshot
        failing = [location.file for location in self.locations.frames if snapshot.roles[location.file] == Role.TEST]
        subjects = {subject_of(snapshot.files[file].path) for file in self.anchors or failing}
        if not subjects:
            return None
        return self.by_file({file: 1.0 for subject in subjects for file in snapshot.by_subject.get(subject, ())})

    @cached_property
    def anchor_users(self) -> Scores | None:
        if not self.anchors:
            return None
        found = np.zeros(len(self.snapshot.files))
        for users, amounts in self.snapshot.derived(names.Usage).users_of(self.anchors):
            found[users] += amounts
        return found

    @cached_property
    def edited_names(self) -> list[str]:
        """What the anchors define among the names of the diff and of the prose."""
        sections = self.question.sections
        written = {*names_in([*sections.added, *sections.removed, *self.question.identifiers])}
        defined = [one.name for anchor in self.anchors for one in self.snapshot.files[anchor].facts.definitions]
        around = [location.function.name for location in self.locations.lines if location.function]
        return list(dict.fromkeys((*(name for name in defined if name in written), *around)))

    @cached_property
    def edited_name_users(self) -> Scores | None:
        return names.using(self.snapshot, self.edited_names) if self.edited_names else None

    @cached_property
    def diff_definers(self) -> Scores | None:
        sections = self.question.sections
        written = names_in([*sections.added, *sections.removed])
        return names.defining(self.snapshot, written).sum_by_file(self.snapshot) if written else None

    @cached_property
    def anchor_imports(self) -> Scores | None:
        imported = [other for anchor in self.anchors for other in self.imported_by(anchor)]
        return self.by_file(dict.fromkeys(imported, 1.0)) if self.anchors else None

    def imported_by(self, file: int) -> set[int]:
        return self.snapshot.derived(_Imports).of(file)

    @cached_property
    def frames(self) -> Scores | None:
        """1 / depth of each file's innermost frame, without the frames of tests."""
        files = [location.file for location in self.locations.frames if self.snapshot.roles[location.file] != Role.TEST]
        return self.by_file({file: 1 / depth for depth, file in enumerate(dict.fromkeys(files), 1)}) if files else None

    @cached_property
    def failing_test(self) -> Sequence[str]:
        return surroundings(self.snapshot, self.locations.frames, self.contents, tests=True)

    @cached_property
    def failing_test_words(self) -> Bm25Scorer | None:
        """The words of the failing test's own code."""
        return (
            Bm25Scorer(self.snapshot, QueryTerms.of([("\n".join(self.failing_test), 1.0)]))
            if self.failing_test
            else None
        )

    @cached_property
    def failing_test_callee_chunks(self) -> ChunkScores | None:
        return names.defining(self.snapshot, names_in(self.failing_test)) if self.failing_test else None

    @cached_property
    def history(self) -> History | None:
        return self.snapshot.derived(History) if self.snapshot.has_commits else None

    @cached_property
    def similar_commits(self) -> Scores | None:
        if not self.history:
            return None
        relevance = self.history.relevance(self.question.terms)
        found: dict[str, float] = {}
        for number in top_k(relevance, _SIMILAR_COMMITS):
            commit = self.history.timeline.commits[number]
            for change in commit.changes if commit_weight(commit) else ():
                found[change.path] = found.get(change.path, 0.0) + (
                    relevance[number] / relevance.max()
                ) ** 2 * commit_weight(commit)
        return self.by_path(found)

    @cached_property
    def co_changed(self) -> Scores | None:
        if not (self.history and self.anchors):
            return None
        companions = self.history.timeline.co_changes([self.snapshot.files[file].path for file in self.anchors])
        return self.by_path({one.path: one.strength for one in companions})

    @cached_property
    def best_cosine(self) -> Scores | None:
        """NaN for a file with no vector."""
        if self.cosines is None:
            return None
        found, filled = np.zeros(len(self.snapshot.files)), self.snapshot.chunk_counts > 0
        found[filled] = np.fmax.reduceat(self.cosines, self.snapshot.first_chunk[:-1][filled])
        return found


class _Imports:
    """Imports resolve from the facts alone, so a search needs no links."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._graph = Graph(snapshot, {})
        self._imported: dict[int, set[int]] = {}

    def of(self, file: int) -> set[int]:
        if file not in self._imported:
            with self._graph.lock:
                self._imported[file] = {edge.target.file for edge in self._graph.imports_of(file)}
        return self._imported[file]
