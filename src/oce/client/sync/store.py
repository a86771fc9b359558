"""What the client remembers about a tree between commands. It lives in the data directory, never in the tree."""

import hashlib
import json
import os
import secrets
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from oce import __version__
from oce.client.errors import OceError
from oce.client.git import shared_git_directory
from oce.client.sync.state import FolderState, HistoryState, PackedState
from oce.client.sync.state_delta import Record, apply_delta, common_part, to_delta
from oce.client.walk.options import WalkOptions
from oce.contract.data_dir import DataDir, write_private


class StateStore:
    def __init__(self, data: DataDir, root: Path, server: str) -> None:
        self._data = data
        self._root = root
        tree = _digest(os.path.normcase(root))
        self._options_file = data.workspaces / f"{tree}.options.json"
        self._state_file = data.workspaces / f"{tree}.{_digest(server)}.json"
        self.tree_id = _digest(str(self._state_file))
        self._repository = shared_git_directory(root)
        self._common_file = data.workspaces / f"{_digest(str(self._repository))}.common.json"

    def load_options(self) -> WalkOptions:
        try:
            stored = json.loads(self._options_file.read_bytes())["options"]
            return WalkOptions(**{**stored, "include": tuple(stored["include"]), "exclude": tuple(stored["exclude"])})
        except (FileNotFoundError, NotADirectoryError):
            return WalkOptions()
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            # Unlike the cache, these cannot be dropped quietly: they may be what keeps a folder private.
            raise OceError(f"{self._options_file} cannot be read. Run `oce index --reset` with your options.") from None

    def save_options(self, options: WalkOptions) -> None:
        """Remember the options, so that later commands see the same files on any server."""
        options.check()
        self._write(self._options_file, {"options": asdict(options)})

    def load(self) -> PackedState:
        """The cached state. If it is missing, damaged or from another version, it is empty and the tree is reread."""
        try:
            stored = json.loads(self._state_file.read_bytes())
            if stored["version"] == __version__:
                if "common" in stored:
                    common = json.loads(self._common_file.read_bytes())
                    if common["id"] != stored["common"]:
                        return PackedState()
                    stored |= apply_delta(stored, common)
                folders = {prefix: FolderState._make(fields) for prefix, fields in stored["folders"].items()}
                if stored["checkpoint_id"] and all(folder.is_consistent for folder in folders.values()):
                    return PackedState(stored["checkpoint_id"], folders, HistoryState(**stored["history"]))
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            pass
        return PackedState()

    def save(self, state: PackedState) -> None:
        record: Record = {"folders": state.folders, "history": vars(state.history)}
        if self._repository:
            record = self._as_delta(record)
        self._write(self._state_file, {"version": __version__, "checkpoint_id": state.checkpoint_id, **record})

    def _as_delta(self, record: Record) -> Record:
        """The first worktree writes the common part. If two race to do so, the loser's tree is reread."""
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            common = json.loads(self._common_file.read_bytes())
            if common["version"] == __version__:
                return {"common": common["id"], **to_delta(record, common)}
        common = {"id": secrets.token_hex(8), "version": __version__, **common_part(record)}
        self._write(self._common_file, {"root": str(self._repository), **common})
        return {"common": common["id"], **to_delta(record, common)}

    def _write(self, file: Path, fields: dict[str, object]) -> None:
        try:
            self._data.create()
            file.parent.mkdir(mode=0o700, exist_ok=True)
            write_private(file, json.dumps({"root": str(self._root), **fields}, check_circular=False))
        except OSError as error:
            raise OceError(f"Cannot write {file}: {error.strerror}. Set OCE_DATA_DIR to a writable folder.") from None


def forget_vanished_trees(data: DataDir) -> None:
    """Delete the state of trees that are gone. Their options stay, since a drive may be mounted again."""
    for file in data.workspaces.glob("*.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            if not file.name.endswith(".options.json") and not Path(json.loads(file.read_bytes())["root"]).exists():
                file.unlink()


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:20]
