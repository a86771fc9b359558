"""`from oce import Workspace`: the documented examples, deadlines, threads and a server that comes and goes."""

import random
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import oce.client.sync.background
import oce.client.sync.files
from oce import OceError, Workspace
from oce.client.http.client import Client
from oce.client.http.local_server import stop_server
from oce.contract.tokens import count_tokens
from tests.support.server import API_KEY, PATIENCE_SECONDS
from tests.support.trees import SHOP, repository, write


@pytest.fixture(autouse=True)
def _shared_server(oce, monkeypatch):
    for name, value in oce.environment.items():
        monkeypatch.setenv(name, value)


def test_importing_the_package_loads_no_client():
    code = "import oce, sys; print([name for name in sys.modules if name.startswith(('oce.', 'httpx', 'pydantic'))])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


def test_the_documented_examples(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/library.md").read_text()
    repository(tmp_path / "path/to/shop", SHOP)
    monkeypatch.chdir(tmp_path)
    names, printed = {}, []
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
        printed.append(capsys.readouterr().out)
    search, impact, deadline, error = printed
    assert search.startswith("shop/refunds.py 1")
    assert impact.startswith("['cancel'] ['tests/test_orders.py']\n")
    assert "def issue_refund(order)" in impact
    assert "Path: shop/orders.py" in impact and "Path: tests/" not in impact
    assert deadline.startswith("0 files were not searched")
    assert error == "invalid_argument\n"


def test_out_of_time_source_is_read_first_nothing_is_stale_and_the_rest_follows_unasked(tmp_path, monkeypatch):
    monkeypatch.setattr(oce.client.sync.files, "_BATCH_FILES", 2)
    monkeypatch.setattr(oce.client.sync.files, "_RACY_WINDOW_NS", -1)
    files = {"a.md": "Guide\n", "a_test.py": "x = 1\n", "src/y.py": "y = 'old'\n", "src/z.py": "z = 'old'\n"}
    with Workspace(write(tmp_path, files)) as workspace:
        with monkeypatch.context() as paused:
            paused.setattr(workspace._tree, "_finish_in_background", lambda: None)
            answer = workspace.within(0).search("old")
            assert any(notice.startswith("2 of 4 files are not read yet") for notice in answer.notices)
            assert (answer.pending >= 2, sorted(workspace._tree.store.load().unpacked().files)) == (
                True,
                ["src/y.py", "src/z.py"],
            )
            assert workspace.status().ready == 4
            write(tmp_path, dict.fromkeys(files, "changed = 1\n"))
            assert workspace.within(0).grep("old").matches == []
        write(tmp_path, {f"more/{number}.py": f"n = {number}\n" for number in range(6)})
        assert workspace.within(0).status().files == 10
        deadline = time.monotonic() + PATIENCE_SECONDS
        while len(workspace._tree.store.load().unpacked().files) < 10:
            assert time.monotonic() < deadline
            time.sleep(0.02)


def test_after_any_changes_a_sync_gives_the_checkpoint_of_a_first_one(tmp_path, monkeypatch):
    """A checkpoint's id is a hash of its blobs."""
    monkeypatch.setattr(oce.client.sync.files, "_RACY_WINDOW_NS", -1)
    chance, root = random.Random(1), tmp_path / "tree"
    paths = [f"{folder}{name}" for folder in ("", "a/", "a/b/", "c/") for name in ("x.py", "y.txt", "z.lock")]
    rules = ["", "*.txt", "a/", "/c/x.py", "!z.lock", "b/*.py"]
    with Workspace(write(root, dict.fromkeys(paths, "start = 0\n"))) as workspace:
        for turn in range(1, 21):
            path = chance.choice(paths)
            match chance.randrange(4):
                case 0:
                    (root / path).unlink(missing_ok=True)
                case 1:
                    write(root, {chance.choice((".gitignore", ".oceignore")): chance.choice(rules) + "\n" * turn})
                case kind:
                    write(root, {path: ("\0" if kind == 2 else "x") * (20 + turn)})
            with Workspace(shutil.copytree(root, tmp_path / str(turn))) as copy:
                assert workspace.status().skipped == copy.status().skipped
                assert workspace._synced.checkpoint_id == copy._synced.checkpoint_id


def test_a_text_says_within_its_budget_what_only_the_client_knows_it_to_lack(tmp_path, monkeypatch):
    lack = "Des fichiers n'ont pas été lus."
    with Workspace(write(tmp_path, SHOP)) as workspace:
        monkeypatch.setattr(workspace, "_own_notices", lambda: [lack])
        for budget in (1, 40, 200, 400):
            found, packet = workspace.search("refund", max_chars=budget), workspace.context("refund", budget=budget)
            assert len(found.text) <= budget
            assert count_tokens(packet.text) == packet.tokens <= budget
        for text in (found.text, packet.text):
            assert "def issue_refund" in text and text.endswith(f"\n\nNote: {lack}")


def test_a_first_index_killed_halfway_resumes_and_sends_nothing_twice(tmp_path, monkeypatch):
    write(tmp_path, {f"{number}.py": f"interrupted_{number} = 1\n" for number in range(6)})
    dying = """
import os, sys, oce, oce.client.sync.files
oce.client.sync.files._BATCH_FILES = 2
workspace = oce.Workspace(sys.argv[1], progress=lambda stage, done, _: done == 5 and os._exit(9))
workspace._connection.client  # or every file would be read while the server starts
workspace.status()
"""
    assert subprocess.run([sys.executable, "-c", dying, tmp_path]).returncode == 9
    sent, upload = [], Client.upload
    monkeypatch.setattr(Client, "upload", lambda client, blobs: sent.extend(blobs) or upload(client, blobs))
    with Workspace(tmp_path) as workspace:
        assert [match.path for match in workspace.grep("interrupted").matches] == [f"{n}.py" for n in range(6)]
    assert [blob.path for blob in sent] == ["4.py", "5.py"]


def test_a_question_with_a_deadline_does_not_queue_for_ever_behind_another(tmp_path, monkeypatch):
    monkeypatch.setattr(oce.client.sync.background, "_LOCK_GRACE_SECONDS", 0.01)
    with Workspace(write(tmp_path, SHOP)) as workspace:
        with workspace._tree._lock, pytest.raises(OceError) as failure:
            workspace.within(0).search("refund")
        assert (failure.value.code, workspace.status().ready) == ("not_ready", 3)


def test_threads_share_a_workspace_and_each_sees_its_own_edit_across_a_restart(oce, tmp_path):
    def edit_and_ask(number):
        write(tmp_path, {f"{number}.py": f"mark{number} = 1\n"})
        return [match.path for match in workspace.grep(f"mark{number}").matches]

    with Workspace(tmp_path) as workspace, ThreadPoolExecutor(4) as pool:
        workspace.status()
        stop_server(oce.data)
        assert list(pool.map(edit_and_ask, range(8))) == [[f"{number}.py"] for number in range(8)]


def test_a_failure_to_connect_is_not_remembered(server, tmp_path, monkeypatch):
    monkeypatch.setenv("OCE_API_URL", server.url)
    with Workspace(write(tmp_path, SHOP)) as workspace:
        with pytest.raises(OceError) as failure:
            workspace.status()
        monkeypatch.setenv("OCE_API_KEY", API_KEY)
        assert (failure.value.code, workspace.status().ready) == ("unauthorized", 3)
