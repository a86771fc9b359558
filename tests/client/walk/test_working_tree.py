import os
import shutil

import pytest

from oce.client.errors import OceError
from oce.client.sync.files import _signature
from oce.client.sync.state import FileState, PackedState, SyncState
from oce.client.walk.options import WalkOptions
from oce.client.walk.working_tree import Candidate, walk
from tests.support.trees import commit, git, repository, write


def state_of(root, paths, explicit=()):
    """What a sync of these files would have stored."""
    found = {path: Candidate(path, (root / path).lstat(), path in explicit) for path in paths}
    return PackedState().updated(
        SyncState(files={path: FileState(_signature(one), "", "") for path, one in found.items()})
    )


def walked(root, options):
    """A walk that knows the files of an earlier one takes a short cut, which must change nothing.

    The earlier one may have had the same rules, or none.
    """
    found = walk(root, WalkOptions(**options))
    listed = {file.path: file.explicit for file in found.files}
    hidden_by_rules = [
        path
        for path, reason in found.skipped.items()
        if reason.startswith(("excluded by", "ignored by", "not matched")) or "--max-file-bytes" in reason
        if "\\" not in path and (root / path).is_file()
    ]
    explicit = [path for path in listed if listed[path]]
    for earlier in (state_of(root, listed, explicit), state_of(root, [*listed, *hidden_by_rules])):
        again = walk(root, WalkOptions(**options), known=earlier.folders)
        changed = earlier.unpacked(without=again.unchanged_folders).files
        passed_over = dict.fromkeys(earlier.unpacked().files.keys() - changed.keys(), False)
        assert {file.path: file.explicit for file in again.files} | passed_over == listed
        assert (again.skipped, again.file_count) == (found.skipped, len(listed))
    return found


def kept(root, **options):
    return sorted(file.path for file in walked(root, options).files)


def skipped(root, **options):
    """Each reason, without its remedy."""
    return {path: reason.partition("; ")[0] for path, reason in walked(root, options).skipped.items()}


def files(*paths):
    return dict.fromkeys(paths, "x = 1\n")


IGNORE_RULES = {
    ".gitignore": "addons/*\n!addons/ours\n/cache/\n*.tmp\n!keep.tmp\nlogs/\n!logs/wanted.py\n\\#odd\n[\n",
    "web/.gitignore": "out\n!/mine.tmp\n",
    **files("addons/ours/a.py", "addons/theirs/a.py", "addons/loose.py", "cache/a.py", "src/cache/a.py", "#odd"),
    **files("web/out/a.js", "web/src/out", "web/app.js", "src/out/a.py", "a.tmp", "keep.tmp", "web/mine.tmp"),
    **files("logs/wanted.py", "src/名字 with space.py"),
}


def as_git_sees_it(root):
    return sorted(git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")[:-1])


def test_ignore_rules_get_the_same_verdict_as_git_at_first_and_on_refresh(tmp_path):
    root = repository(tmp_path, IGNORE_RULES)
    assert kept(root) == as_git_sees_it(root)
    assert skipped(root)["addons/theirs/"] == "ignored by git"
    write(
        root,
        {
            **files("addons/ours/new.py", "addons/new.py", "fresh/a.py", "fresh/a.tmp", "own.py"),
            ".git/info/exclude": "own.py",
        },
    )
    git(root, "add", "--force", "cache/a.py")
    assert kept(root) == as_git_sees_it(root)
    assert {"addons/ours/new.py", "fresh/a.py", "cache/a.py"} < set(kept(root))


@pytest.mark.parametrize("missing", ["repository", "program"])
def test_ignore_rules_get_the_same_verdict_where_git_cannot_be_asked(tmp_path, monkeypatch, missing):
    root = repository(tmp_path, IGNORE_RULES)
    expected = as_git_sees_it(root)
    if missing == "repository":
        shutil.rmtree(root / ".git")
    else:
        monkeypatch.setenv("PATH", "")
    assert kept(root) == expected
    assert skipped(root)["web/src/out"] == "ignored by web/.gitignore: out"


def test_a_root_inside_a_repository_keeps_the_rules_above_it_unless_it_is_ignored_itself(tmp_path):
    root = repository(tmp_path, IGNORE_RULES | files("src/a.tmp"))
    assert "a.tmp" not in kept(root / "src")
    assert kept(root / "cache") == ["a.py"]


def test_gitignore_can_be_turned_off(tmp_path):
    root = repository(tmp_path, {".gitignore": "*.tmp\nnode_modules\n", **files("a.tmp", "node_modules/a.js")})
    assert kept(root, follow_gitignore=False) == [".gitignore", "a.tmp"]


def test_generated_folders_stay_out_and_written_ones_get_in(tmp_path):
    written = ["build/release.py", "package.json", "scripts/a.sh", "src/build/rules.py", "src/deploy/a.py"]
    root = repository(tmp_path, files(*written, "dist/app.js", "vendor/a.go", "yarn.lock"))
    write(root, files("build/new.py", "web/build/app.js", "web/node_modules/a.js", "py312/pyvenv.cfg", "py312/bin/a"))
    (root / "empty").mkdir()
    assert kept(root) == ["build/new.py", *written]
    assert skipped(root) == {
        "dist/": "build output folder",
        "py312/": "dependency folder",
        "vendor/": "dependency folder",
        "web/build/": "build output folder",
        "web/node_modules/": "dependency folder",
        "yarn.lock": "lock file",
    }


MIXED = {
    ".gitignore": "generated/\nlocal.py\n",
    **files("src/a.py", "src/a.js", "src/a.min.js", "src/node_modules/n.js", "generated/g.py", "local.py", ".env"),
    **files("vendor/ours/v.py", "vendor/ours/node_modules/n.js", "vendor/theirs/t.py", "yarn.lock"),
}
USUAL = {".gitignore", "src/a.js", "src/a.py"}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"include": ["*.py"]}, {"src/a.py"}),
        ({"include": ["*.js"]}, {"src/a.js"}),
        ({"include": ["src/**"]}, {"src/a.js", "src/a.py"}),
        ({"include": ["src"], "exclude": ["*.js"]}, {"src/a.py"}),
        ({"include": ["*.min.js", "local.py", ".env"]}, {"src/a.min.js", "local.py"}),
        ({"include": ["*", "generated/"]}, USUAL | {"generated/g.py"}),
        ({"include": ["vendor/ours/**"]}, {"vendor/ours/v.py"}),
        ({"exclude": ["src/"]}, {".gitignore"}),
    ],
)
def test_include_and_exclude(tmp_path, options, expected):
    assert set(kept(repository(tmp_path, MIXED), **options)) == expected


@pytest.mark.parametrize(
    ("rules", "gained", "lost"),
    [
        ("*.js\n", set(), {"src/a.js"}),
        ("!vendor/ours/\n!*.lock\n", {"vendor/ours/v.py", "yarn.lock"}, set()),
        ("!vendor\nvendor/theirs\n", {"vendor/ours/v.py"}, set()),
        ("!generated/*.py\n!.env\n", {"generated/g.py"}, set()),
        ("src/*\n!src/a.py\n", set(), {"src/a.js"}),
    ],
)
@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_oceignore_hides_and_brings_back_but_never_a_secret(tmp_path, rules, gained, lost, encoding, ending):
    root = write(tmp_path, {**MIXED, ".oceignore": rules.replace("\n", ending).encode(encoding)})
    assert set(kept(root)) == (USUAL | gained | {".oceignore"}) - lost


def test_a_skip_names_its_rule_and_a_bad_rule_is_an_error(tmp_path):
    root = write(tmp_path, {"src/.oceignore": "/a.py\n", **files("src/a.py", "a.py")})
    assert skipped(root) == {"src/a.py": "excluded by src/.oceignore: /a.py"}
    write(root, {".oceignore": "private\\\n"})
    with pytest.raises(OceError, match=r"\.oceignore: .* is not a valid pattern"):
        kept(root)


def test_links_and_special_files_are_listed_and_never_followed(tmp_path):
    root = write(tmp_path / "project", files("src/a.py", "back\\slash.py", "new\nline.py"))
    write(tmp_path, files("outside/private.py"))
    for name, target in (
        ("src/loop", ".."),
        ("dangling", "nowhere"),
        ("out", "../outside"),
        ("b.py", "../outside/private.py"),
    ):
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe")
    assert kept(root) == ["src/a.py"]
    assert set(skipped(root)) == {"src/loop", "dangling", "out", "b.py", "pipe", "back\\slash.py", "new\\nline.py"}


def test_a_worktree_inside_the_checkout_is_left_to_itself_and_a_nested_repository_keeps_its_rules(tmp_path):
    root = repository(tmp_path, files("a.py"))
    git(root, "worktree", "add", "--quiet", "trees/feature")
    commit(repository(root / "library", {".gitignore": "*.tmp\n"}), files("b.py", "b.tmp"))
    assert kept(root) == ["a.py", "library/.gitignore", "library/b.py"]
    assert "another worktree" in skipped(root)["trees/feature/"]
    assert kept(root / "trees/feature") == ["a.py"]


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: (folder / "a.py").write_text("longer = 1\n"),
        lambda folder: (folder / "a.py").unlink(),
        lambda folder: (folder / "a.py").rename(folder / "c.py"),
        lambda folder: (folder / "c.py").write_text("new = 1\n"),
        lambda folder: (folder / "a.py").unlink() or (folder / "a.py").symlink_to("b.py"),
        lambda folder: (folder.parent / ".oceignore").write_text("one/a.*\n"),
    ],
)
def test_only_a_folder_that_changed_is_listed_again(tmp_path, change):
    paths = ["one/a.py", "one/b.py", "one/inner/a.py", "two/a.py"]
    earlier = state_of(write(tmp_path, dict.fromkeys([*paths, "two/logo.png"], "x = 1\n")), paths)
    same = walk(tmp_path, WalkOptions(), known=earlier.folders)
    assert (same.files, same.file_count, same.skipped) == ([], 4, {"two/logo.png": "binary file"})

    change(tmp_path / "one")
    again = walk(tmp_path, WalkOptions(), known=earlier.folders)
    assert again.unchanged_folders == {"one/inner/", "two/"}
    assert sorted([*(file.path for file in again.files), *paths[2:]]) == kept(tmp_path)


def test_a_narrower_override_drops_the_known_files_that_it_no_longer_covers(tmp_path):
    write(tmp_path, {".oceignore": "!node_modules/a.js\n", "node_modules/b.js": "x = 1\n"})
    again = walk(tmp_path, WalkOptions(), known=state_of(tmp_path, ["node_modules/b.js"]).folders)
    assert (again.unchanged_folders, "node_modules/b.js" in again.skipped) == (set(), True)


@pytest.mark.parametrize("pattern", ["*.py", ""])
def test_with_any_include_every_file_is_listed(tmp_path, pattern):
    earlier = state_of(write(tmp_path, {"a.py": "x = 1\n"}), ["a.py"])
    assert [file.path for file in walk(tmp_path, WalkOptions([pattern]), known=earlier.folders).files] == ["a.py"]
