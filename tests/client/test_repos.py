import shutil

import pytest

from oce.client.errors import OceError, UnknownRepo
from oce.client.repo_sources import is_git_url, without_credentials
from oce.client.repos import Repos
from tests.support.server import API_KEY, handler
from tests.support.services import unavailable
from tests.support.trees import commit, git, repository, write


@pytest.fixture
def repos(server, tmp_path, monkeypatch):
    monkeypatch.setenv("OCE_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("OCE_API_URL", server.url)
    monkeypatch.setenv("OCE_API_KEY", API_KEY)
    with Repos() as opened:
        yield opened


def files(*words):
    return dict(map(handler, words))


def found(questions):
    return {(hit.repo, hit.path) for hit in questions.search("handler").hits}


def test_a_folder_is_synced_before_each_question_and_its_name_follows(repos, tmp_path):
    kiln = write(tmp_path / "my kiln", files("glaze"))
    assert repos.add(str(kiln), aliases=["oven"]).name == "my-kiln"
    repos.add(str(write(tmp_path / "wheel", files("spin"))))
    one, both = repos.open("oven"), repos.open("oven", "wheel")
    write(kiln, files("fire"))
    assert found(repos.stored("oven")) == {("my-kiln", "src/glaze.py")}
    assert found(one) == found(repos.stored("oven")) == {("my-kiln", "src/glaze.py"), ("my-kiln", "src/fire.py")}
    (kiln / "src/glaze.py").unlink()
    assert found(both) == {("my-kiln", "src/fire.py"), ("wheel", "src/spin.py")}
    with pytest.raises(OceError, match="Only a search"):
        both.symbol("spin_handler")
    with pytest.raises(OceError, match="already names"):
        repos.add(str(kiln), name="wheel")

    repos.remove("oven")
    write(kiln, files("cool"))
    one.search("handler")
    with pytest.raises(UnknownRepo, match="No repo is named my-kiln"):
        found(repos.stored("my-kiln"))


def test_a_git_url_is_cloned_updated_on_request_and_removed(repos, tmp_path):
    upstream = repository(tmp_path / "loom.git", files("warp"))
    git(upstream, "tag", "v1")
    assert repos.add(upstream.as_uri()).name == "loom"
    commit(upstream, files("weft"))
    assert found(repos.open("loom")) == {("loom", "src/warp.py")}
    assert repos.update("loom").head == git(upstream, "rev-parse", "HEAD").strip()
    assert found(repos.open("loom")) == {("loom", "src/warp.py"), ("loom", "src/weft.py")}
    repos.add(upstream.as_uri(), ref="v1")
    assert found(repos.open("loom")) == {("loom", "src/warp.py")}
    with pytest.raises(OceError, match="Cannot fetch"):
        repos.add((tmp_path / "absent").as_uri())
    with pytest.raises(OceError, match="only by its full hash"):
        repos.add(upstream.as_uri(), ref=git(upstream, "rev-parse", "--short", "HEAD").strip())
    repos.add(upstream.as_uri(), ref=git(upstream, "rev-parse", "HEAD").strip())
    assert found(repos.open("loom")) == {("loom", "src/warp.py"), ("loom", "src/weft.py")}
    repos.remove("loom")
    assert not [entry for entry in (tmp_path / "data/repos").iterdir() if entry.suffix != ".lock"]


def test_a_pushed_checkout_stays_as_pushed_and_hides_its_password(repos, tmp_path):
    checkout = repository(tmp_path / "ci", files("build"))
    git(checkout, "remote", "add", "origin", "https://ci:hunter2@example.invalid/ci.git")
    assert repos.push("built", checkout).source == "https://example.invalid/ci.git"
    write(checkout, files("later"))
    assert found(repos.open("built")) == {("built", "src/build.py")}
    assert repos.open("built").symbol("build_handler").results[0].path == "src/build.py"


def test_a_source_that_the_server_names_is_never_read(repos, server, tmp_path):
    private = write(tmp_path / "private", files("diary"))
    repo = repos.add(str(write(tmp_path / "public", files("notice"))))
    server.http.put("/v1/repos/public", json={"checkpoint_id": repo.checkpoint_id, "source": str(private)})
    assert found(repos.open("public")) == {("public", "src/notice.py")}
    assert server.missing(handler("diary"))[0]


def test_urls_are_told_from_folders():
    assert all(map(is_git_url, ["https://host/a.git", "git@host:a/b.git", "host.example:a", "ssh://u@host:22/a"]))
    assert not any(map(is_git_url, ["a/b", "./a:b", "C:\\code", "C:/code", "ext::sh", "--upload-pack=x:y"]))
    assert without_credentials("https://u:p@ss@host/a@b") == "https://host/a@b"


def test_a_git_url_with_lfs_is_added_without_its_large_files(repos, tmp_path, monkeypatch):
    if not shutil.which("git-lfs"):
        unavailable("git-lfs is not on PATH")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    git(tmp_path, "lfs", "install", "--skip-repo")
    attributes = {".gitattributes": "*.csv filter=lfs diff=lfs merge=lfs -text\n"}
    upstream = repository(tmp_path / "quarry", {**attributes, "rows.csv": "granite,1\n", **files("dig")})
    assert "rows.csv" in git(upstream, "lfs", "ls-files")
    repos.add(upstream.as_uri())
    assert found(repos.stored("quarry")) == {("quarry", "src/dig.py")}


@pytest.mark.parametrize(("theirs", "ours"), [("sha256", "sha1"), ("sha1", "sha256")])
def test_a_git_url_is_cloned_with_the_hash_that_it_uses(repos, tmp_path, monkeypatch, theirs, ours):
    monkeypatch.setenv("GIT_DEFAULT_HASH", theirs)
    upstream = repository(tmp_path / theirs, files("carve"))
    monkeypatch.setenv("GIT_DEFAULT_HASH", ours)
    repos.add(upstream.as_uri())
    commit(upstream, files("polish"), "Polish the marble")
    head = git(upstream, "rev-parse", "HEAD").strip()
    assert repos.add(upstream.as_uri()).head == head
    assert found(repos.stored(theirs)) == {(theirs, "src/carve.py"), (theirs, "src/polish.py")}
    assert head[:7] in repos.stored(theirs).history("marble").model_dump_json()
