"""Text to terms: identifiers split and stemmed, CJK by bigrams.

A term is a hash, so a file's postings need no shared dictionary and can be made in any process. One posting is
one 64-bit integer, and sorting postings groups them by term:

    field (3 bits) | hash of the word (37) | chunk (18) | count (6)
"""

import hashlib
import re
import threading
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import chain, pairwise
from typing import AnyStr

import numpy as np
import Stemmer
from numpy.typing import NDArray

COUNT_BITS = 6
CHUNK_BITS = 18
TERM_SHIFT = COUNT_BITS + CHUNK_BITS
_HASH_BITS = 37
_TERM_BYTES = 8
_HASHER = hashlib.blake2b(digest_size=5)

Terms = NDArray[np.uint64]


class Field(IntEnum):
    BODY = 0
    NAME = 1
    """Words of the names that a chunk defines or lies within."""
    SYMBOL = 2
    """Whole defined names, in lower case."""
    PATH = 3
    """Words of the file's path, posted on its first chunk."""
    COMMIT = 4
    """Words of a commit's message and of the names of its files."""

    def of(self, terms: Terms) -> Terms:
        """The terms, tagged with this field."""
        return terms | np.uint64(self << (TERM_SHIFT + _HASH_BITS))


CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
_RUN = re.compile(f"([{CJK}]+)|([^\\W{CJK}]+)")
# In `getURLsFor` the plural belongs to the acronym; in `HTTPServer` the capital starts the next word.
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+|\d+")
_SEPARATORS_TO_SPACES = bytes(byte if byte > 127 or chr(byte).isalnum() or byte == 95 else 32 for byte in range(256))
_NOT_ALPHANUMERIC = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_MAX_TOKEN_CHARS = 100
_MAX_CACHED_TOKENS = 400_000


class _Stemmer(threading.local):
    def __init__(self) -> None:
        self.stem: Callable[[AnyStr], AnyStr] = Stemmer.Stemmer("english", 0).stemWord


_stemmer = _Stemmer()


@lru_cache(maxsize=1 << 15)
def stem(word: str) -> str:
    return _stemmer.stem(word)


def split_identifier(identifier: str) -> list[str]:
    if identifier.isascii() and identifier.isalpha() and identifier.islower():
        return [identifier]
    return list(map(str.casefold, _PART.findall(identifier)))


def has_several_words(identifier: str) -> bool:
    first = _PART.search(identifier)
    return bool(first and _PART.search(identifier, first.end()))


def tokens(text: bytes) -> list[bytes]:
    """Runs of letters, digits and underscores. Those that hold other scripts are split further by `words`."""
    return text.translate(_SEPARATORS_TO_SPACES).split()


def token_spans(text: bytes) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each of the `tokens` starts, and where it ends."""
    inside = np.frombuffer(b" %b " % text.translate(_SEPARATORS_TO_SPACES), dtype=np.uint8) != ord(" ")
    edges = (inside[1:] != inside[:-1]).nonzero()[0]
    return edges[::2], edges[1::2]


def words(text: str, *, single_characters: bool = False) -> Iterator[str]:
    """Each identifier's parts and then their concatenation, so that `parse_config` matches `parseConfig`."""
    for cjk, identifier in _RUN.findall(text if text.isascii() else unicodedata.normalize("NFKC", text)):
        if cjk:
            yield from map("".join, pairwise(cjk))
            if single_characters or len(cjk) == 1:
                yield from cjk
        elif len(identifier) <= _MAX_TOKEN_CHARS:
            parts = split_identifier(identifier)
            yield from parts
            if len(parts) > 1:
                yield "".join(parts)


def stems(text: str) -> Iterator[str]:
    """The stem of each of the text's `words`."""
    if text.isascii():
        return chain.from_iterable(map(_stems_of_token, tokens(text.encode())))
    return map(stem, words(text))


@lru_cache(maxsize=1 << 15)
def _stems_of_token(token: bytes) -> tuple[str, ...]:
    return tuple(map(stem, words(token.decode())))


def hashed(texts: Iterable[str]) -> Terms:
    """The term for each text, which is hashed as given, without splitting or stemming."""
    digests = b"".join([b"\0\0\0" + hashlib.blake2b(text.encode(), digest_size=5).digest() for text in texts])
    return np.frombuffer(digests, dtype=">u8").astype(np.uint64) >> np.uint64(40 - _HASH_BITS) << np.uint64(TERM_SHIFT)


def whole_words(identifiers: Iterable[str]) -> Terms:
    """The term of each identifier as one word, which `parse_config` and `parseConfig` share."""
    joined = (
        name.encode().translate(None, _NOT_ALPHANUMERIC).lower()
        if name.isascii()
        else "".join(split_identifier(name)).encode()
        for name in identifiers
    )
    return np.frombuffer(b"".join(map(_word_term, joined)), dtype="<u8")


def _word_term(word: bytes) -> bytes:
    """The packed term of a word's stem."""
    hasher = _HASHER.copy()  # quicker than making one
    hasher.update(_stemmer.stem(word))
    number = int.from_bytes(hasher.digest()) >> (40 - _HASH_BITS)
    return (number << TERM_SHIFT).to_bytes(_TERM_BYTES, "little")


class _Cache(dict[bytes, bytes]):
    """Packed terms by text. A dictionary's lookup is several times faster than a call through `lru_cache`."""

    def __init__(self, compute: Callable[[bytes], bytes]) -> None:
        self._compute = compute

    def __missing__(self, text: bytes) -> bytes:
        if len(self) > _MAX_CACHED_TOKENS:
            self.clear()
        packed = self._compute(text)
        if len(text) <= _MAX_TOKEN_CHARS:
            self[text] = packed
        return packed


def _token_terms(token: bytes) -> bytes:
    """The terms of the token's `words`. Most new tokens are ASCII, and made of pieces that were seen before."""
    if not token.isascii() or len(token) > _MAX_TOKEN_CHARS:
        found = words(token.decode(errors="replace"), single_characters=True)
        return b"".join(_terms_by_word[word.encode()] for word in found)
    pieces = token.split(b"_")
    packed = b"".join(map(_terms_by_piece.__getitem__, pieces))
    if len(packed) > _TERM_BYTES:
        packed += _word_term(b"".join(pieces).lower())
    return packed


def _piece_terms(piece: bytes) -> bytes:
    if piece.isalpha() and (piece.islower() or piece.istitle() or piece.isupper()):
        return _terms_by_word[piece.lower()]
    return b"".join([_terms_by_word[word.lower().encode()] for word in _PART.findall(piece.decode())])


_terms_by_token, _terms_by_piece, _terms_by_word = _Cache(_token_terms), _Cache(_piece_terms), _Cache(_word_term)


def terms_of_each(found: Sequence[bytes]) -> tuple[Terms, NDArray[np.intp]]:
    """The terms of these tokens, end to end; and how many each has."""
    packed = list(map(_terms_by_token.__getitem__, found))
    return np.frombuffer(b"".join(packed), dtype="<u8"), np.fromiter(map(len, packed), np.intp) // _TERM_BYTES


def terms_of(token_lists: Iterable[Sequence[bytes]]) -> tuple[Terms, list[int]]:
    """The terms of each list of `tokens`, end to end; and how many each list has."""
    return _unpacked([b"".join(map(_terms_by_token.__getitem__, each)) for each in token_lists])


def part_terms(names: Iterable[str]) -> tuple[Terms, list[int]]:
    """The terms of each name's parts, without that of the whole, end to end; and how many each name has."""
    return _unpacked(list(map(_part_terms, names)))


def _part_terms(name: str) -> bytes:
    if name.isascii() and len(name) <= _MAX_TOKEN_CHARS:
        return b"".join(map(_terms_by_piece.__getitem__, tokens(name.encode().replace(b"_", b" "))))
    return b"".join(map(_terms_by_token.__getitem__, tokens(" ".join(split_identifier(name)).encode())))


def _unpacked(packed: Sequence[bytes]) -> tuple[Terms, list[int]]:
    return np.frombuffer(b"".join(packed), dtype="<u8"), [len(terms) // _TERM_BYTES for terms in packed]


def occurrences(texts: Sequence[bytes]) -> tuple[Terms, list[int]]:
    """Every term of every text, each marked with its text's index as the chunk; and each text's length in terms."""
    terms, lengths = terms_of(map(tokens, texts))
    return in_chunks(terms, np.repeat(np.arange(len(texts)), lengths)), lengths


def in_chunks(terms: Terms, chunks: Sequence[int] | NDArray[np.int64]) -> Terms:
    """Each term, tagged with its chunk number."""
    return terms | (np.asarray(chunks, dtype=np.uint64) << np.uint64(COUNT_BITS))


def postings(tagged: Sequence[Terms]) -> Terms:
    """Sorted postings, one per distinct term and chunk. The term frequency is capped to fit its bits."""
    distinct, counts = np.unique(np.concatenate(tagged), return_counts=True)
    return distinct | np.minimum(counts, (1 << COUNT_BITS) - 1).astype(np.uint64)
