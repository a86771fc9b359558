import pytest

from oce.client.errors import OceError
from oce.client.walk.options import WalkOptions
from oce.client.walk.working_tree import walk
from tests.support.trees import write

FILES = {"a.py", "private/b.py", "src/private/c.py", "src/[id]/d.py"}


@pytest.fixture
def root(tmp_path):
    (tmp_path / "alias").symlink_to("pro[j]ect")
    return write(tmp_path / "pro[j]ect", dict.fromkeys(FILES, "x = 1\n"))


@pytest.mark.parametrize(
    ("cwd", "typed", "matched"),
    [
        *((".", typed, {"private/b.py"}) for typed in ("./private", "./private/", ".//private/.", "/private")),
        *((".", typed, {"private/b.py"}) for typed in ("{root}/private", "{root}/../alias/private/", "~/private")),
        *((".", typed, {"private/b.py"}) for typed in ("src/../private", "./private/*.py", "{root}/private/**")),
        *(("..", typed, {"private/b.py"}) for typed in ("./private", "./alias/private")),
        ("src", "../private", {"private/b.py"}),
        ("src", "./private", {"src/private/c.py"}),
        (".", "src//private", {"src/private/c.py"}),
        (".", "private", {"private/b.py", "src/private/c.py"}),
        (".", "./*.py", {"a.py"}),
        (".", "src/[id]", {"src/[id]/d.py"}),
        ("src/[id]", "./*.py", {"src/[id]/d.py"}),
        (".", ".", FILES),
    ],
)
def test_a_path_means_what_it_does_in_the_shell(root, monkeypatch, cwd, typed, matched):
    monkeypatch.chdir(root / cwd)
    monkeypatch.setenv("HOME", str(root))
    typed = [typed.format(root=root)]
    assert {file.path for file in walk(root, WalkOptions().adding(root, typed, [])).files} == matched
    assert {file.path for file in walk(root, WalkOptions().adding(root, [], typed)).files} == FILES - matched


@pytest.mark.parametrize("typed", ["../other", "{root.parent}/other"])
def test_a_path_outside_the_root_is_an_error(root, monkeypatch, typed):
    monkeypatch.chdir(root)
    with pytest.raises(OceError, match="is outside"):
        WalkOptions().adding(root, [], [typed.format(root=root)])
