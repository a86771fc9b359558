"""Everything that analysis learns from one blob, and its stored form."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oce.contract.secrets.masking import Spans
from oce.domain.indexing.parts import PartShape
from oce.domain.indexing.records import compact_json, decode_record, encode_record
from oce.domain.indexing.structure import Definition, Import
from oce.domain.indexing.terms import Terms

# Raise this with any change to chunks, terms, links, a language's queries or a stored form. Older records are rebuilt.
ANALYSER_VERSION = 10

CHUNK = np.dtype(
    [
        ("start_line", "<i4"),
        ("end_line", "<i4"),
        ("start_byte", "<i4"),
        ("end_byte", "<i4"),
        ("terms", "<i4"),
        ("definition", "<i4"),
    ]
)
_line = attrgetter("line")


@dataclass(frozen=True, eq=False)
class Facts:
    """The result of analysing a blob. The bulky parts stay packed until a query reads them."""

    language: str
    chunks: NDArray[Any]
    """Rows of `CHUNK`; `terms` is the length in terms, `definition` the index of the enclosing definition, or -1."""
    family: str = ""
    packages: Sequence[str] = ()
    shape: PartShape = field(default_factory=PartShape)
    """Measured only for a part of a split file."""
    exclusion: str | None = None
    """Why the content is left out by default."""
    parser_failed: bool = False
    secrets: Spans = ()
    """The byte ranges of the content to mask. No other fact holds anything of them."""
    packed_definitions: bytes = b"[]"
    packed_imports: bytes = b"[]"
    packed_data: bytes = b"{}"
    packed_own_names: bytes = b""

    @property
    def packed(self) -> tuple[bytes, bytes, bytes, bytes]:
        return self.packed_definitions, self.packed_imports, self.packed_data, self.packed_own_names

    @property
    def size_bytes(self) -> int:
        return self.chunks.nbytes + sum(map(len, self.packed))

    @cached_property
    def definitions(self) -> list[Definition]:
        return list(map(Definition._make, json.loads(self.packed_definitions)))

    @cached_property
    def imports(self) -> list[Import]:
        return list(map(Import._make, json.loads(self.packed_imports)))

    @cached_property
    def data(self) -> dict[str, Any]:
        """The parsed content of a manifest or a commit, or how a notebook is numbered; empty for other blobs."""
        return dict(json.loads(self.packed_data))

    def defined_between(self, start_line: int, end_line: int) -> list[Definition]:
        """The definitions whose names are on these lines."""
        ordered = self._by_line
        return ordered[bisect_left(ordered, start_line, key=_line) : bisect_right(ordered, end_line, key=_line)]

    @cached_property
    def _by_line(self) -> list[Definition]:
        return sorted(self.definitions, key=_line)


def pack(facts: Facts, postings: Terms, unmasked: bytes = b"") -> bytes:
    """`unmasked` is a second record, for a blob with credentials, to use when masking is off."""
    summary = (facts.language, facts.family, facts.packages, facts.shape, facts.exclusion, facts.parser_failed)
    sections = [compact_json((*summary, facts.secrets)), facts.chunks.tobytes(), *facts.packed]
    return encode_record([*sections, postings.astype("<u8").tobytes(), unmasked])


def unpack(record: bytes, *, masked: bool = True) -> tuple[Facts, Terms]:
    """The facts and the postings. They are separate so that the postings can be freed once a segment copies them."""
    summary, chunks, *packed, postings, unmasked = decode_record(record)
    if unmasked and not masked:
        return unpack(unmasked)
    language, family, packages, shape, exclusion, failed, secrets = json.loads(summary)
    rows = np.frombuffer(chunks, dtype=CHUNK)
    facts = Facts(language, rows, family, packages, PartShape(*shape), exclusion, failed, secrets or (), *packed)
    return facts, np.frombuffer(postings, dtype="<u8")
