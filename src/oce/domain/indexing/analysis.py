"""Analyses one blob into its stored record of facts and postings."""

from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import PurePosixPath

import numpy as np

from oce.contract.admission.exclusions import content_exclusion, size_exclusion
from oce.contract.blobs import BlobPath
from oce.contract.commits import Commit, is_commit_path, read_commit
from oce.contract.secrets.masking import find_secrets, mask, mask_text
from oce.domain.indexing import terms
from oce.domain.indexing.cells import notebook_data
from oce.domain.indexing.chunking import Span, chunk, enclosing
from oce.domain.indexing.facts import CHUNK, Facts, pack
from oce.domain.indexing.indexed_text import indexed_text
from oce.domain.indexing.links import Links, pack_links
from oce.domain.indexing.manifests import manifest_data
from oce.domain.indexing.own_names import pack_own_names
from oce.domain.indexing.parts import PartShape
from oce.domain.indexing.prose import prose_structure
from oce.domain.indexing.records import compact_json
from oce.domain.indexing.structure import LABEL_KINDS, Definition, Structure
from oce.domain.indexing.terms import Field, Terms

Parser = Callable[[str, bytes], Structure | None]

_MAX_COMMIT_FILE_NAMES = 10


def analyse(path: str, content: bytes, parse: Parser | None) -> bytes:
    """The blob's packed facts. With no parser, it is chunked as plain text and marked `parser_failed`.

    They are made from the masked content, so no signature or term holds a credential.
    """
    if is_commit_path(path):
        return _analyse_commit(content)
    shape = PartShape.of(content) if BlobPath.parse(path).parts > 1 else PartShape()
    content = indexed_text(path, content)
    secrets = find_secrets(content)
    facts, postings = _file_facts(path, mask(content, secrets), shape, parse)
    if not secrets:
        return pack(facts, postings)
    unmasked = _file_facts(path, content, shape, parse)
    # Links and vectors are stored once, by the numbers of definitions and chunks, so the two must agree on those.
    if _layout(unmasked[0]) != _layout(facts):
        unmasked = facts, postings
    return pack(replace(facts, secrets=secrets), postings, pack(*unmasked))


def _layout(facts: Facts) -> tuple[int, list[int]]:
    return len(facts.chunks), [definition.line for definition in facts.definitions]


def _file_facts(path: str, content: bytes, shape: PartShape, parse: Parser | None) -> tuple[Facts, Terms]:
    file = BlobPath.parse(path).file
    source = content.removeprefix(BOM_UTF8)
    lines = source.split(b"\n")
    if not lines[-1]:
        lines.pop()
    # Minified code is slow to parse, and its names mean nothing.
    exclusion = content_exclusion(file, content)
    structure = (parse(file, source) if parse and not exclusion else None) or prose_structure(file, lines)
    definitions = structure.definitions
    spans = chunk(lines, structure)
    owners = enclosing(spans, definitions, lines)

    line_offsets = list(accumulate(map(len, lines), initial=len(content) - len(source)))  # without the line breaks
    byte_ranges = [
        (line_offsets[start - 1] + start - 1, min(line_offsets[end] + end, len(content))) for start, end in spans
    ]
    body, lengths = terms.occurrences([content[start:end] for start, end in byte_ranges])
    rows = [
        (*span, *byte_range, length, owner)
        for span, byte_range, length, owner in zip(spans, byte_ranges, lengths, owners, strict=True)
    ]
    facts = Facts(
        language=structure.language,
        family=structure.family,
        packages=structure.packages,
        shape=shape,
        exclusion=size_exclusion(len(content)) or exclusion,
        parser_failed=parse is None,
        chunks=np.array(rows, dtype=CHUNK),
        packed_definitions=compact_json(definitions),
        packed_imports=compact_json(structure.imports),
        packed_data=compact_json(notebook_data(file, source) or manifest_data(file, source)),
        packed_own_names=pack_own_names(definitions),
    )
    return facts, terms.postings([body, *_name_terms(file, spans, definitions, owners)]) if spans else body


def analyse_links(path: str, content: bytes, parse: Callable[[str, bytes], Links]) -> bytes:
    content = indexed_text(path, content)
    source = mask(content, find_secrets(content)).removeprefix(BOM_UTF8)
    return pack_links(parse(BlobPath.parse(path).file, source))


def _analyse_commit(content: bytes) -> bytes:
    commit = read_commit(content)
    record = _commit_record(commit, len(content))
    if commit and (message := mask_text(commit.message)) != commit.message:
        return _commit_record(replace(commit, message=message), len(content), unmasked=record)
    return record


def _commit_record(commit: Commit | None, size: int, unmasked: bytes = b"") -> bytes:
    """Index a commit as one chunk, with its subject counted twice. A malformed or empty commit has no chunk."""
    texts = []
    if commit and commit.changes:
        names = {PurePosixPath(change.path).stem for change in commit.changes[:_MAX_COMMIT_FILE_NAMES]}
        texts = [" ".join((commit.message.partition("\n")[0], commit.message, *names)).encode()]
    found, lengths = terms.occurrences(texts)
    chunks = np.array([(1, 1, 0, size, length, -1) for length in lengths], dtype=CHUNK)
    data = commit.content.encode() if commit else b"{}"
    facts = Facts("commit", chunks, packed_data=data)
    return pack(facts, terms.postings([Field.COMMIT.of(found)]), unmasked)


def _name_terms(
    path: str, spans: Sequence[Span], definitions: Sequence[Definition], owners: Sequence[int]
) -> list[Terms]:
    """Term occurrences for the name, symbol and path fields."""
    starts = [span.start_line for span in spans]
    names = [[definitions[owner].qualified_name] if owner >= 0 else [] for owner in owners]
    symbols, symbol_chunks = [], []
    for index, definition in enumerate(definitions):
        chunk_index = bisect_right(starts, definition.line) - 1
        if owners[chunk_index] != index:
            names[chunk_index].append(definition.name)
        if definition.kind not in LABEL_KINDS:
            symbols.append(definition.name.casefold())
            symbol_chunks.append(chunk_index)
    return [
        Field.NAME.of(terms.occurrences([" ".join(chunk_names).encode() for chunk_names in names])[0]),
        Field.SYMBOL.of(terms.in_chunks(terms.hashed(symbols), symbol_chunks)),
        Field.PATH.of(terms.occurrences([path.encode()])[0]),
    ]
