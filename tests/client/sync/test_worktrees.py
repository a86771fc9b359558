import sqlite3
from contextlib import closing

import pytest

from oce.client.sync.state import FileState, HistoryState, PackedState, SyncState
from oce.client.sync.store import StateStore, forget_vanished_trees
from oce.client.workspace import Workspace
from oce.contract.data_dir import DataDir
from tests.support.server import API_KEY, handler
from tests.support.trees import git, repository, write


@pytest.fixture
def trees(tmp_path):
    main = repository(tmp_path / "main", dict(handler(f"spool{number}") for number in range(30)))
    linked = [main / "inside", tmp_path / "outside"]
    for root in linked:
        git(main, "worktree", "add", "--detach", str(root))
    return main, *linked


def test_each_answers_for_itself_and_is_stored_as_a_difference(trees, server, tmp_path, monkeypatch):
    monkeypatch.setenv("OCE_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("OCE_API_URL", server.url)
    monkeypatch.setenv("OCE_API_KEY", API_KEY)
    sizes = []
    for root in trees:
        write(root, {"src/spool0.py": f"def bobbin_{root.name}():\n    pass\n"})
        with Workspace(root) as workspace, closing(sqlite3.connect(server.data.database)) as database:
            asked = "SELECT length(added) / 32 FROM checkpoints WHERE id = ?"
            workspace.status()
            synced = StateStore(DataDir.locate(), workspace.root, server.url).load()
            sizes += database.execute(asked, [synced.checkpoint_id]).fetchone()
            assert [match.text for match in workspace.grep("bobbin_").matches] == [f"def bobbin_{root.name}():"]
    assert sizes == [31, 1, 1]


def test_a_worktrees_record_comes_back_whole_or_not_at_all(trees, tmp_path):
    data = DataDir(tmp_path / "data")
    first, second = (StateStore(data, root, "") for root in trees[1:])
    files = {f"{number % 50}/{number}.py": FileState(hex(number), f"{number:064}", "") for number in range(200)}
    one = PackedState().updated(SyncState("one", files, HistoryState("head", commits={"a": "b"})))
    files |= {"1/1.py": FileState("", "", "binary"), "2/2.py": FileState("", f"{2:064}", ""), "a b": files["3/3.py"]}
    del files["0/0.py"]
    other = PackedState().updated(SyncState("other", files, HistoryState("moved", commits={"a": "b"})))
    assert (other.unpacked().files, other.file_count, other.skipped) == (files, 200, {"1/1.py": "binary"})
    first.save(one)
    second.save(other)
    assert (first.load(), second.load()) == (one, other)
    *own, common = sorted(data.workspaces.iterdir(), key=lambda file: file.stat().st_size)
    assert own[-1].stat().st_size < common.stat().st_size / 10

    forget_vanished_trees(data)
    assert first.load() == one
    common.write_text("[]")
    second.save(other)
    assert (first.load(), second.load()) == (PackedState(), other)
