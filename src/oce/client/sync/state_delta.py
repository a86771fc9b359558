"""Stores a linked worktree's sync state as a delta against a base that the repository's worktrees share."""

import zlib
from base64 import b64decode, b64encode
from typing import Any

Record = dict[str, Any]
"""A sync state as parsed JSON. `folders` maps a folder to the fields of its `FolderState`."""


def common_part(record: Record) -> Record:
    """The record without its signatures, whose times and inodes differ between worktrees."""
    return {"folders": {prefix: rest for prefix, (_, *rest) in record["folders"].items()}, "history": record["history"]}


def to_delta(record: Record, common: Record) -> Record:
    folders, shared = record["folders"], common["folders"]
    unchanged = {prefix for prefix, (_, *rest) in folders.items() if shared.get(prefix) == rest}
    signatures = "\n".join(folders[prefix][0] if prefix in unchanged else "-" for prefix in shared)
    return {
        "signatures": b64encode(zlib.compress(signatures.encode())).decode(),
        "folders": {prefix: fields for prefix, fields in folders.items() if prefix not in unchanged},
        "history": {field: value for field, value in record["history"].items() if common["history"][field] != value},
    }


def apply_delta(delta: Record, common: Record) -> Record:
    try:
        signatures = zlib.decompress(b64decode(delta["signatures"])).decode().split("\n")
    except zlib.error as error:
        raise ValueError("damaged signatures") from error
    pairs = zip(common["folders"].items(), signatures, strict=False)
    folders = {prefix: [signature, *rest] for (prefix, rest), signature in pairs if signature != "-"}
    return {"folders": folders | delta["folders"], "history": common["history"] | delta["history"]}
