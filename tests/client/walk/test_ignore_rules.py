"""Our reading of ignore files, held against git's, and the rules that come from outside the root."""

import random

import pytest

from oce.client.errors import OceError
from oce.client.walk.options import WalkOptions
from oce.client.walk.working_tree import walk
from tests.client.walk.test_working_tree import as_git_sees_it, files, kept, skipped
from tests.support.trees import git, repository, write

NAMES = ("a", "b", "ab", "a.c", "é")
# No `a**`: straight after a literal start, git lets it cross a slash, against its own manual, which we follow.
STEPS = (*NAMES, "*", "*", "**", "a*", "*.c", "?", "??", "[ab]", "[!a]", "[a-c]*", "[[:alpha:]]b", "\\a", "?**")


def random_rule(chance):
    steps = "/".join(chance.choices(STEPS, k=chance.choice((1, 1, 2, 2, 3))))
    return chance.choice(("", "", "!")) + chance.choice(("", "", "/")) + steps + chance.choice(("", "", "/", " "))


def random_tree(chance, prefix, depth):
    tree = {}
    if chance.random() < (1 if depth == 3 else 0.25):
        tree[f"{prefix}.gitignore"] = "\n".join(random_rule(chance) for _ in range(chance.randint(1, 5)))
    for name in chance.sample(NAMES, 3):
        is_folder = depth and chance.random() < 0.5
        tree |= random_tree(chance, f"{prefix}{name}/", depth - 1) if is_folder else files(prefix + name)
    return tree


def test_random_rules_get_gits_verdict(tmp_path, monkeypatch):
    chance = random.Random(0)
    tree = {path: text for case in range(200) for path, text in random_tree(chance, f"{case}/", 3).items()}
    git(write(tmp_path, tree), "init", "--quiet")
    expected = as_git_sees_it(tmp_path)
    assert 0.2 < len(expected) / len(tree) < 0.8
    monkeypatch.setenv("PATH", "")
    assert kept(tmp_path) == expected


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("*\n!*/\n!*.py\n", ["a.py", "src/b.py", "src/deep/c.py"]),
        ("src/**\n!src/b.py\n", [".oceignore", "a.py", "src/b.py"]),
        ("src/\n!src/b.py\n", [".oceignore", "a.py"]),
        ("deep/\n!src/\n", [".oceignore", "a.py", "src/b.js", "src/b.py"]),
    ],
)
def test_a_folder_is_judged_by_its_own_path(tmp_path, rules, expected):
    root = write(tmp_path, {".oceignore": rules, **files("a.py", "src/b.py", "src/b.js", "src/deep/c.py")})
    assert kept(root) == expected


def test_a_rule_with_an_accent_holds_in_an_ascii_locale(oce, tmp_path):
    oce.json("status", "--root", tmp_path)  # the shared server must not inherit this locale
    root = write(tmp_path, {".oceignore": "café/\n", **files("café/a.py")})
    status = oce.json("status", "--root", root, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert [skip["reason"] for skip in status["skipped"]] == ["excluded by .oceignore: café/"]


def test_an_oceignore_above_the_root_counts(tmp_path):
    tree = files("sub/a.py", "sub/private/p.py", "sub/b.sql", "hidden/deep/h.py")
    root = repository(tmp_path, {".oceignore": "sub/private/\n*.sql\n/a.py\nhidden\n", **tree})
    assert kept(root / "sub") == ["a.py"]
    assert skipped(root / "sub")["private/"] == "excluded by ../.oceignore: sub/private/"
    with pytest.raises(OceError, match=r"excluded by \.\./\.\./\.oceignore: hidden"):
        kept(root / "hidden/deep")


@pytest.mark.parametrize("source", [".gitignore", ".git/info/exclude"])
def test_a_root_whose_every_file_is_ignored_has_none(tmp_path, source):
    root = write(repository(tmp_path, {}), {source: "*.dump\n", **files("sub/customers.dump")})
    assert kept(root / "sub") == []


def test_a_root_that_is_ignored_itself_keeps_the_other_rules(tmp_path):
    root = repository(tmp_path, {".gitignore": "scratch/\n*.dump\n", **files("scratch/a.py", "scratch/a.dump")})
    assert kept(root / "scratch") == ["a.py"]


@pytest.mark.parametrize("damaged", [".git/index", ".git/config"])
def test_when_git_fails_all_its_ignore_files_still_count_and_a_notice_says_so(tmp_path, monkeypatch, damaged):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(write(tmp_path / "settings", {"git/ignore": "global.py\n"})))
    root = repository(tmp_path / "project", {".gitignore": "shared.py\n", **files("sub/a.py")})
    write(
        root, {".git/info/exclude": "own.py\n", damaged: "[", **files("sub/own.py", "sub/shared.py", "sub/global.py")}
    )
    assert kept(root) == [".gitignore", "sub/a.py"]
    assert kept(root / "sub") == ["a.py"]
    (notice,) = walk(root, WalkOptions()).notices
    assert "Git could not list" in notice


def test_taking_back_a_rule_does_not_bring_in_what_git_ignores(tmp_path):
    rules = {".gitignore": "local.py\n", ".oceignore": "*.py\n!src/*.py\n"}
    root = repository(tmp_path, rules | files("a.py", "src/b.py", "src/local.py"))
    assert kept(root / "src") == ["b.py"]
    assert skipped(root) == {"a.py": "excluded by .oceignore: *.py", "src/local.py": "ignored by git"}


def test_the_rest_of_a_reopened_folder_says_why_it_stays_out_and_the_remedy_works(tmp_path):
    rest = ["node_modules/b.js", "node_modules/theirs/", "notes/other.txt"]
    tree = files("node_modules/ours/a.js", "node_modules/theirs/a.js", rest[0], "notes/mine.txt", rest[2])
    root = repository(
        tmp_path, {".gitignore": "notes\n", ".oceignore": "!node_modules/ours/\n!notes/mine.txt\n"} | tree
    )
    reasons = walk(root, WalkOptions()).skipped
    assert sorted(reasons) == rest
    assert all("after a ! in .oceignore" in reason for reason in reasons.values())
    with (root / ".oceignore").open("a") as rules:
        rules.writelines(f"!{path}\n" for path in rest)
    assert set(kept(root)) == {".gitignore", ".oceignore", *tree}


def test_tracked_source_is_not_taken_for_a_dependency(tmp_path):
    written = ["pkg/pods/list.go", "shop/vendor/__init__.py", "shop/vendor/models.py", "app/vendor/VendorList.tsx"]
    copied = ["ios/Pods/a.m", "tool/vendor/__init__.py", "tool/vendor/vendor.txt", "vendor/modules.txt"]
    assert kept(repository(tmp_path, files(*written, *copied, "web/vendor/jquery/jquery.js"))) == sorted(written)
