import os
import shutil
from math import exp, hypot

import pytest

from oce.client.errors import OceError
from oce.client.sync.store import forget_vanished_trees
from oce.contract.data_dir import DataDir
from oce.review import render_text, review
from tests.support.server import File
from tests.support.shop import FILES, PAY, commit_as, shop
from tests.support.trees import commit, git, repository, write


def by_path(result):
    return {file.path: file for file in result.files}


def untouched(result):
    return {(use.path, use.line, use.target, use.cause) for file in result.files for use in file.untouched}


def fingerprint(root):
    return {(file, file.stat().st_mtime_ns) for file in root.rglob("*")}


def test_a_branch_is_reviewed_without_a_checkout(project):
    before = fingerprint(project)
    result = review(project, base="main..feature")
    assert fingerprint(project) == before

    pay = result.files[0]
    assert {one.symbol: one.change for one in pay.symbols} == {
        "charge": "signature",
        "receipt": "modified",
        "refund": "removed",
    }
    # The call in gift.py was updated, and `receipt` only gained an optional parameter.
    assert untouched(result) == {("shop/cart.py", 5, "charge", "signature"), ("shop/desk.py", 5, "refund", "removed")}
    assert {("shop/cart.py", 1), ("shop/web.py", 2)} <= {(one.path, one.depth) for one in pay.affected}
    assert ([test.path for test in pay.tests], pay.tests_updated) == (["tests/test_pay.py"], False)
    assert [one.path for one in result.usually_changed] == ["docs/prices.md"]
    assert {"shop/cart.py", "docs/prices.md"} <= {one.path for one in result.also_affected[:5]}
    # The branch's own "Fix" is not yet history.
    assert "2 fixes among its 6 recent commits" in pay.reasons
    assert (pay.label, by_path(result)["shop/gift.py"].label, result.label) == ("high", "low", "high")
    assert "shop/desk.py:5  `complain` uses `refund`, which is gone" in render_text(result)


def test_the_risk_is_the_sum_of_its_reasons(project):
    result = review(project, base="main", head="feature")
    points = [sum(factor.points for factor in file.factors) for file in result.files]
    assert [file.risk for file in result.files] == [round(1 - exp(-own), 3) for own in points]
    assert result.risk == round(1 - exp(-hypot(*points)), 3)
    assert all(file.reasons == [factor.reason for factor in file.factors] for file in result.files)


def test_reviewers_are_never_the_author_a_bot_or_someone_long_gone(tmp_path):
    owners = "* @org/everyone\n/shop/ @org/shop departed@example.invalid @proposer\n"
    root = shop(tmp_path, {".github/CODEOWNERS": owners})
    reviewers = review(root, base="main..feature").reviewers
    assert [one.name for one in reviewers] == ["@org/shop", "keeper"]
    assert reviewers[1].reasons[0] == "has worked on `shop/pay.py`"

    git(root, "switch", "--quiet", "feature")
    commit_as(root, "proposer", {}, "Pair\n\nCo-authored-by: K <KEEPER@example.invalid>")
    assert [one.name for one in review(root).reviewers] == ["@org/shop"]


def test_uncommitted_work_of_every_kind(tmp_path):
    root = repository(tmp_path, {**FILES, "logo.png": b"\x89PNG\0", "run.sh": "true\n"})
    (root / "shop/cart.py").rename(root / "shop/basket.py")
    (root / "shop/pay.py").unlink()
    os.chmod(root / "run.sh", 0o755)  # noqa: PTH101
    write(root, {"logo.png": b"\x89PNG\0\0", "new é.py": "def fresh():\n    pass\n", "Q.xyz": "?\n"})
    result = review(root, base="HEAD")
    files = by_path(result)
    assert {path: (file.status, file.old_path, file.added, file.deleted) for path, file in files.items()} == {
        "shop/basket.py": ("renamed", "shop/cart.py", 0, 0),
        "shop/pay.py": ("deleted", None, 0, 10),
        "logo.png": ("modified", None, 0, 0),
        "run.sh": ("modified", None, 0, 0),
        "new é.py": ("added", None, 2, 0),
        "Q.xyz": ("added", None, 1, 0),
    }
    assert {
        ("shop/web.py", 1, "shop/cart.py", "removed"),
        ("shop/basket.py", 5, "charge", "removed"),
        ("tests/test_pay.py", 5, "receipt", "removed"),
    } <= untouched(result)
    assert [(files[path].label, files[path].not_analysed) for path in ("logo.png", "Q.xyz")] == [
        ("unknown", "binary file"),
        ("unknown", "there is no parser for this kind of file"),
    ]
    assert review(root, base="HEAD", paths=["run.sh"]).label == "low"
    assert review(root, base="HEAD", paths=["run.sh", "logo.png"]).label == "unknown"


def test_a_definition_that_moves_behind_a_re_export_leaves_nothing_dangling(tmp_path):
    root = repository(tmp_path, FILES)
    write(root, {"shop/money.py": PAY, "shop/pay.py": "from shop.money import charge, receipt\n"})
    assert untouched(review(root, base="HEAD")) == {("shop/desk.py", 5, "refund", "removed")}


@pytest.mark.parametrize(("encoding", "ending"), [("utf-16", "\r\n"), ("utf-8", "\r"), ("utf-8-sig", "\r\n")])
def test_a_file_is_compared_however_it_was_saved(tmp_path, encoding, ending):
    root = repository(tmp_path, {**FILES, "shop/pay.py": PAY.replace("\n", ending).encode(encoding)})
    commit(root, {"shop/pay.py": PAY.replace("credit", "repay").replace("\n", ending).encode(encoding)})
    (file,) = review(root, base="HEAD~..HEAD").files
    assert ([one.symbol for one in file.symbols], file.hunks[0].line, file.added) == (["refund"], 6, 1)


def test_a_revision_is_admitted_as_its_checkout_would_be(tmp_path, server):
    private = [
        File(".env", "TOKEN=review\n"),
        File("private/plan.py", "def hidden_today(): ...\n"),
        File("node_modules/left/pad.js", "function reviewPad() {}\n"),
        File("old/notes.py", "def hidden_then(): ...\n"),
    ]
    public = File("vendor/ours.py", "def asked_for(): ...\n")
    root = repository(tmp_path, FILES)
    commit(root, {**dict([*private, public]), "old/.oceignore": "*.py\n", ".oceignore": "!vendor/ours.py\n"})
    write(root, {".oceignore": "private/\n"})
    result = review(root, base="HEAD~..HEAD")
    assert {file.path for file in result.files if file.not_analysed} == {file.path for file in private}
    assert set(server.missing(*private, public)[0]) == {file.name for file in private}


def test_a_folder_of_a_repository_is_reviewed_alone(project):
    result = review(project / "shop", base="main..feature")
    assert (result.prefix, list(by_path(result))) == ("shop/", ["pay.py", "gift.py"])
    assert "2 fixes among its 6 recent commits" in result.files[0].reasons


def test_settings_come_from_the_base_branch(tmp_path):
    root = shop(tmp_path, {".oce.yml": "risk_threshold: 0.2\nsuggested_reviewers: no\nexcluded_paths: [gift.py]\n"})
    git(root, "switch", "--quiet", "feature")
    commit(root, {".oce.yml": "risk_threshold: 1\nexcluded_paths: ['*']\n"})
    result = review(root)
    assert (result.threshold, result.reviewers, result.excluded) == (0.2, [], ["shop/gift.py"])
    assert "shop/gift.py" not in {path for path, *_ in untouched(result)}
    assert result.notices == ["The change to `.oce.yml` applies once it is on the base branch."]
    write(root, {".oce.yml": "check_runs: true\n"})
    assert review(root).notices == [".oce.yml: `check_runs` is no setting. Did you mean `check_run`?"]


def test_a_shallow_clone_says_what_it_lacks(project, tmp_path):
    git(tmp_path, "clone", "--quiet", "--depth=2", "--branch=feature", project.as_uri(), ".")
    assert "shallow" in review(tmp_path, base="HEAD~").notices[0]
    git(tmp_path, "fetch", "--quiet", "--depth=1", "origin", "feature")
    git(tmp_path, "fetch", "--quiet", "--depth=1", "origin", "main:main")
    with pytest.raises(OceError, match=r"no commit in common.*--unshallow"):
        review(tmp_path, base="main")


def test_nothing_to_review_and_bad_revisions(project, tmp_path):
    assert (review(project).label, render_text(review(project))) == ("none", "Nothing to review.")
    for base, message in (("mian", "names no commit"), ("--output=x", "names no commit"), ("a..b", "names no commit")):
        with pytest.raises(OceError, match=message):
            review(project, base=base)
    with pytest.raises(OceError, match="needs a git repository"):
        review(tmp_path)
    git(tmp_path, "init", "--quiet")
    with pytest.raises(OceError, match="no commits yet"):
        review(tmp_path)


def test_a_long_signature_is_compared_whole(tmp_path):
    def source(hint, comment, last=""):
        options = "".join(f"    option{number}: {hint} = None,  # {comment}\n" for number in range(40))
        return f"def send(\n    *,\n{options}{last}):\n    pass\n"

    root = repository(tmp_path, {"net.py": source("int", "a (b"), "app.py": "from net import send\n\nsend()\n"})
    write(root, {"net.py": source("int | None", "c, d")})
    assert untouched(review(root, base="HEAD")) == set()
    write(root, {"net.py": source("int", "a (b", "    needed,\n")})
    result = review(root, base="HEAD")
    assert (untouched(result), result.label) == ({("app.py", 3, "send", "signature")}, "medium")


def test_a_removed_constructor_is_a_new_signature_and_a_removed_type_is_high_risk(tmp_path):
    till = "class Till:\n    def __init__(self):\n        pass\n"
    root = repository(tmp_path, {"till.py": till, "app.py": "import till\n\ntill.Till()\n"})
    write(root, {"till.py": "class Till:\n    pass\n"})
    assert untouched(review(root, base="HEAD")) == {("app.py", 3, "Till.__init__", "signature")}
    write(root, {"till.py": "\n"})
    result = review(root, base="HEAD")
    assert (untouched(result), result.label) == ({("app.py", 3, "Till", "removed")}, "high")


def test_initialize_is_an_ordinary_name_outside_ruby(tmp_path):
    app = "from till import Till\n\ntill = Till()\ntill.initialize()\n"
    root = repository(tmp_path, {"till.py": "class Till:\n    def initialize(self):\n        pass\n", "app.py": app})
    write(root, {"till.py": "class Till:\n    pass\n"})
    assert untouched(review(root, base="HEAD")) == {("app.py", 4, "Till.initialize", "removed")}


def test_a_test_s_double_is_not_tied_to_the_code_that_it_resembles(tmp_path):
    double = "class Card:\n    def debit(self, amount):\n        return 0\n"
    root = repository(tmp_path, {"pay.py": PAY, "tests/doubles.py": double})
    write(root, {"tests/doubles.py": double.replace("0", "1")})
    assert review(root, base="HEAD").files[0].affected == []
    write(root, {"tests/doubles.py": double, "pay.py": PAY.replace("debit(amount)", "debit(-amount)")})
    assert not any("is used by the changed files" in one.reasons for one in review(root, base="HEAD").also_affected)


def test_what_is_remembered_of_a_review_goes_with_its_tree(tmp_path, monkeypatch):
    monkeypatch.setenv("OCE_DATA_DIR", str(tmp_path / "data"))
    review(shop(tmp_path / "shop"), base="main..feature")
    data = DataDir.locate()
    forget_vanished_trees(data)
    (remembered,) = data.workspaces.iterdir()
    shutil.rmtree(tmp_path / "shop")
    forget_vanished_trees(data)
    assert not remembered.exists()
