"""The definitions that some lines use. Names and imports decide, so a first packet need not wait for the graph."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from oce.domain.indexing.own_names import is_distinctive
from oce.domain.indexing.structure import CALLABLE_KINDS, TYPE_KINDS, Definition
from oce.domain.question.parsing import used_names
from oce.domain.retrieval import names
from oce.domain.retrieval.evidence import Evidence
from oce.domain.retrieval.hits import Hit
from oce.domain.roles import Role

_MAX_SIGNATURES = 200
_MAX_AMBIGUITY = 2
_KINDS = CALLABLE_KINDS - {"constructor"} | TYPE_KINDS | {"constant"}


class Signature(NamedTuple):
    path: str
    line: int
    text: str


def uses_of(evidence: Evidence, hits: Sequence[Hit]) -> list[Signature]:
    """The signatures of what the hits use and do not show, the most needed first."""
    snapshot = evidence.snapshot
    need: dict[Signature, float] = defaultdict(float)
    for rank, hit in enumerate(hits):
        user = snapshot.by_path[hit.path][0]
        if snapshot.roles[user] in (Role.DOCS, Role.CONFIG):
            continue
        for name, found in names.definers(snapshot, used_names([line.text for line in hit.shown])).items():
            meant = nearest_definitions(
                evidence, user, [one for one in found if one[1].kind in _KINDS and one[1].signature]
            )
            for file, definition in meant:
                indexed = snapshot.files[file]
                holder = definition.qualified_name.removesuffix(name).rstrip(".")
                text = f"{definition.signature}  (in {holder})" if holder else definition.signature
                signature = Signature(indexed.path, snapshot.line_offset(indexed) + definition.line, text)
                need[signature] += 1 / (1 + rank) / len(meant)
    shown = {(hit.path, line.number) for hit in hits for line in hit.shown}
    unseen = [one for one in need if (one.path, one.line) not in shown]
    return sorted(unseen, key=lambda one: (-need[one], one))[:_MAX_SIGNATURES]


def nearest_definitions(
    evidence: Evidence, user: int, found: Sequence[tuple[int, Definition]]
) -> Sequence[tuple[int, Definition]]:
    """The nearest of the definitions, if few: in this file, imported, in this folder, or else anywhere."""
    files, imported = evidence.snapshot.files, evidence.imported_by(user)
    folder = files[user].path.rpartition("/")[0]

    def distance(file: int) -> int:
        return 0 if file == user else 1 if file in imported else 2 + (files[file].path.rpartition("/")[0] != folder)

    plausible = {
        (file, one.qualified_name): (file, one)
        for file, one in found
        if distance(file) < 2
        or (
            files[file].facts.family == files[user].facts.family
            and files[file].role == Role.SOURCE
            and is_distinctive(one.name, one.kind)
        )
    }
    least = min((distance(file) for file, _ in plausible), default=0)
    nearest = [(file, one) for file, one in plausible.values() if distance(file) == least]
    return nearest if len(nearest) <= _MAX_AMBIGUITY else []
