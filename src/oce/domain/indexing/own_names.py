"""The distinctive names that a file defines. Another file that holds one of them probably uses it."""

from collections.abc import Iterable, Sequence

import numpy as np

from oce.domain.indexing.structure import CALLABLE_KINDS, TYPE_KINDS, Definition
from oce.domain.indexing.terms import Field, Terms, has_several_words, hashed, whole_words

MAX_OWN_NAMES = 150

_TERM = np.dtype("<u8")


def is_distinctive(name: str, kind: str) -> bool:
    """Whether the name alone identifies a definition: it is a type, or has several words."""
    return kind in TYPE_KINDS or (kind in CALLABLE_KINDS and has_several_words(name))


def pack_own_names(definitions: Iterable[Definition]) -> bytes:
    names = list(dict.fromkeys(one.name for one in definitions if is_distinctive(one.name, one.kind)))[:MAX_OWN_NAMES]
    if not names:
        return b""
    pairs = np.column_stack((Field.SYMBOL.of(hashed(map(str.casefold, names))), Field.BODY.of(whole_words(names))))
    return pairs.astype(_TERM).tobytes()


def unpack_own_names(packed: Sequence[bytes]) -> tuple[Terms, Terms, list[int]]:
    """The symbol term and the body term of each name in several files, and how many names each file has."""
    symbols, wholes = np.frombuffer(b"".join(packed), dtype=_TERM).reshape(-1, 2).T
    return symbols, wholes, [len(one) // (2 * _TERM.itemsize) for one in packed]
