import json

import pytest

from oce.client.sync.state import FileState, PackedState, SyncState
from oce.client.sync.store import StateStore
from oce.contract.data_dir import DataDir

FILES = {"a/x.py": FileState("0x1", "1" * 64, ""), "a/y z.py": FileState("", "", "binary file")}


@pytest.mark.parametrize(
    ("field", "value"), [("checkpoint_id", ""), (0, "0x1"), (1, None), (1, "x.py"), (2, "1" * 64), (3, [])]
)
def test_a_damaged_state_is_empty_even_if_it_is_valid_json(tmp_path, field, value):
    data = DataDir(tmp_path / "data")
    store = StateStore(data, tmp_path, "")
    store.save(PackedState().updated(SyncState("id", FILES)))
    assert store.load().unpacked() == SyncState("id", FILES)

    (file,) = data.workspaces.iterdir()
    stored = json.loads(file.read_bytes())
    (stored if field == "checkpoint_id" else stored["folders"]["a/"])[field] = value
    file.write_text(json.dumps(stored))
    assert store.load() == PackedState()
