"""A quick run of each script in eval/ on a tiny input. The figures mean nothing; that they are printed does."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from oce import __version__
from oce.evaluation.cases import load_cases
from tests.compatibility.environments import node_project, python_programs
from tests.support import services
from tests.support.services import programs
from tests.support.trees import SHOP, git, repository, write

EVAL = Path(__file__).parents[2] / "eval"
TIMEOUT_SECONDS = 600

# The timing scripts refuse an empty answer, so this has a word of each of their queries.
NOTES = '''def __init__(get_user, get_default):
    """The application starts here: it parses command line arguments, loads configuration and sets up logging.

    A hook signs the session cookies of each request. Errors from invalid input are reported, and tests check that.
    It verifies a checksum, formats log messages and dispatches each request to its handler.
    It acquires a lock with a timeout, retries a write, serializes to JSON and leaves eviction to the cache.
    """
'''
FILES = {**SHOP, "shop/app.py": NOTES, "README.md": "# Shop\n\nDocumentation on installing and deploying.\n"}

FAKE_SEMBLE = """
from pathlib import Path
from types import SimpleNamespace

ContentType = ["code"]


class SembleIndex(list):
    @classmethod
    def from_path(cls, root, content):
        return cls(sorted(Path(root).iterdir()))

    def search(self, query, top_k, alpha):
        return [SimpleNamespace(chunk=SimpleNamespace(file_path=f.name)) for f in self if query in f.read_text()]
"""


@pytest.fixture
def run(tmp_path):
    def run(script, *arguments, python=sys.executable, stdin="", **environment):
        done = subprocess.run(
            [python, EVAL / script, *map(str, arguments)],
            cwd=tmp_path,
            env={**os.environ, "OCE_DATA_DIR": str(tmp_path / "data"), **environment},
            input=stdin,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    git(tmp_path, "init", "--quiet")
    return run


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return repository(tmp_path_factory.mktemp("shop"), FILES)


@pytest.fixture(scope="module")
def tools():
    """The programs of an environment with what only these scripts need."""
    return python_programs("eval-tools", "jedi==0.20.2", "pytest==9.2.0", "pytest-cov==7.1.0")


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Options that name a repository with three old commits, one of which a later commit fixes."""
    root = tmp_path_factory.mktemp("history")
    git(root, "init", "--quiet")
    for date, message, versions in (
        ("2020-01-01", "Start", {"cart": 0, "tax": 0, "mail": 0}),
        ("2020-02-01", "Tax the cart", {"cart": 1, "tax": 1}),
        ("2020-03-01", "Round the tax", {"cart": 2, "tax": 2}),
        ("2020-12-01", "Fix the rounding", {"tax": 3}),
        ("2021-06-01", "Send more mail", {"mail": 4}),
    ):
        write(root, {f"{name}.py": f"def {name}():\n    return {value}\n" for name, value in versions.items()})
        git(root, "add", "--all")
        moment = f"{date}T12:00:00Z"
        git(root, "commit", "--quiet", "--message", message, GIT_AUTHOR_DATE=moment, GIT_COMMITTER_DATE=moment)
    return "--repos", root, "--on", f"acme/shop@{git(root, 'rev-parse', 'HEAD').strip()}"


def write_cases(file, *roots):
    asks = {"where are refunds issued": "shop/refunds.py", "cancel an order": "shop/orders.py"}
    cases = (
        {"id": f"{root.name} {query}", "repo": str(root), "query": query, "gold": [path]}
        for root in roots
        for query, path in asks.items()
    )
    file.write_text("\n".join(map(json.dumps, cases)))
    return file


def measures(table):
    """The first cell of each row that has a figure."""
    return re.findall(r"^\| (.+?) \| [\d.,e-]+ (?:s|ms|GB) \|", table, re.MULTILINE)


def test_every_script_has_a_run():
    """A script is any program in eval/ that no other one imports. Its test is named after it."""
    files = [file for file in EVAL.rglob("*") if file.is_file() and not {"cases", "__pycache__"} & {*file.parts[-2:]}]
    texts = {file: file.read_text(encoding="utf-8") for file in files}
    imported = set(re.findall(r"^(?:from|import) (\w+)", "\n".join(texts.values()), re.MULTILINE))
    scripts = [file for file, text in texts.items() if file.stem not in imported or '"__main__"' in text]
    names = {file.parent.name if file.stem == "__main__" else file.stem for file in scripts}
    assert {"fit", "speed"} <= names
    tests = "".join(file.read_text(encoding="utf-8") for file in Path(__file__).parent.glob("test_*.py"))
    assert [name for name in sorted(names) if not re.search(rf"def test_{name}(_oracle)?\(", tests)] == []


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_agent_session(run, shop):
    output = run("agent_session.py", shop, "--files", 6, "--idle-seconds", 0.1)
    assert re.search(r"first call: [\d.]+ s, [1-9]\d* hits", output)
    assert "0 watches or files of the tree" in output


def test_callers(run, shop, tools):
    packages = next(tools.parent.glob("**/site-packages"))
    output = run("callers.py", "python", shop, "--under", "shop/", PYTHONPATH=str(packages))
    assert "3 of 3 functions; call sites: {'exact right': 3}" in output
    assert "exact recall  100.0%" in output


def test_typescript_oracle(run, tmp_path):
    files = {"a.ts": "export function pay() {}\n", "b.ts": 'import { pay } from "./a";\n\npay();\n'}
    modules = node_project("typescript", "typescript@5.9.3") / "node_modules"
    output = run("callers.py", "typescript", repository(tmp_path / "web", files), NODE_PATH=str(modules))
    assert "1 of 1 functions; call sites: {'exact right': 1}" in output


def test_first_answer(run, shop):
    output = run("first_answer.py", shop, "--runs", 1, "--rounds", 1)
    assert re.findall(r"Vectors (\w+): (\d+) files", output) == [("off", "5"), ("on", "5")]
    assert (output.count("ms (12 queries)"), output.count("fully embedded")) == (2, 1)


def test_fit(run, shop, tmp_path):
    cases = write_cases(tmp_path / "tiny.jsonl", shop, repository(tmp_path / "other", FILES))
    output = run("fit.py", "--history", cases, "--vectors", cases, "--steps", 40, FIT_CACHE=str(tmp_path / "cache"))
    rows = re.findall(r"^tiny (\w+) +([\d.]+) ", output, re.MULTILINE)
    assert [variant for variant, _ in rows] == ["history", "plain", "vectors"]
    assert all(float(ndcg) > 0.5 for _, ndcg in rows)


def test_fit_reads_a_file_as_a_search_does(run, tmp_path):
    cell = {"cell_type": "code", "source": [f"refund_token = 'ghp_{'a1B2' * 9}'"], "outputs": [{"text": "an output"}]}
    root = repository(tmp_path / "lab", {"a.ipynb": json.dumps({"cells": [cell], "nbformat": 4}, indent=1)})
    program = f"""
import sys
sys.path.append({str(EVAL)!r})
from trees import Tree, Trees
trees = Trees("")
print(trees[trees.open(Tree({str(root)!r})).files[0].name].decode())
"""
    text = run(write(tmp_path, {"read.py": program}) / "read.py", FIT_CACHE=str(tmp_path / "cache"))
    assert "refund_token = 'ghp_****" in text and "an output" not in text


def test_plant_faults(run, tools, tmp_path):
    files = {
        "shop/tax.py": "def is_exempt(rate):\n    return rate == 0\n",
        "shop/cart.py": "def check(items):\n    if not items:\n        raise ValueError\n",
        "test_tax.py": "from shop.tax import is_exempt\n\n\ndef test_zero():\n    assert is_exempt(0)\n",
        "test_cart.py": "from shop.cart import check\n\n\ndef test_full():\n    check([1])\n",
    }
    root = repository(tmp_path / "project", files)
    output = run("plant_faults.py", root, "shop", "--repo", "acme/shop", python=tools / "python")
    cases = load_cases([write(tmp_path, {"cases.jsonl": output}) / "cases.jsonl"])
    assert sorted(
        (case.category, case.gold, case.gold_line, re.findall(r"test_zero|test_full", case.query)[:1]) for case in cases
    ) == [
        ("log", ("shop/cart.py",), 2, []),
        ("test", ("shop/cart.py",), 2, ["test_full"]),
        ("test-frame-only", ("shop/tax.py",), 2, ["test_zero"]),
    ]
    assert git(root, "diff") == ""


def test_review_fit(run, history, tmp_path):
    output = run("review_fit.py", *history, "--cache", tmp_path / "answers.json")
    assert re.search(r"related \{.*\}: top five [\d.]+ of 2\nrisk \{.*\}: AUC [\d.]+", output)
    assert "1 of 2 were fixed" in output


def test_review_replay(run, history):
    output = run("review_replay.py", *history)
    assert "all: 2 commits, 1 fixed later\n  hidden: 2; in the top five" in output
    assert "AUC of risk" in output


def test_review_speed(run, history):
    assert "warm, 1 commits: median" in run("review_speed.py", *history, "--commits", 1)


def test_semble_driver(run, tmp_path):
    write(tmp_path, {"fake/semble.py": FAKE_SEMBLE, "tree/a.py": "refund", "tree/b.py": "order refund"})
    asked = json.dumps({"root": "tree", "queries": ["refund", "order"], "alpha": 0})
    output = run("speed/semble_driver.py", stdin=asked, PYTHONPATH=str(tmp_path / "fake"))
    assert json.loads(output) == [["a.py", "b.py"], ["b.py"]]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("mode", ["personal", "team"])
def test_soak(run, mode):
    if mode == "team" and (lacking := programs.Postgres.lacking() or programs.Redis.lacking()):
        services.unavailable(f"the soak needs {lacking}")
    output = run("soak", mode, "--minutes", 0, "--fault-seconds", 0.3, "--no-vectors")
    assert "Faults: 1 frozen store, 1 full disk, 1 kill, 1 pause\n" in output
    assert output.count(": ok\n") == 5


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_speed(run, shop, tmp_path):
    cases = write_cases(tmp_path / "cases.jsonl", shop)
    trees = ("--django", shop, "--linux", write(tmp_path / "linux", FILES), "--cases", cases)
    rows = measures(run("speed", "commands", "inline", "scale", "dense", "analysis", "quality", "--quick", *trees))
    assert [row.split()[0] for row in rows] == 5 * ["Django:"] + 5 * ["Linux:"] + ["Dense", "Django:", "oce,", "oce,"]


def test_speed_of_new_requests_beside_a_release(run, shop, tmp_path):
    issue = {"id": "1", "repo": "django/django", "commit": "0" * 40, "query": "A refund fails", "gold": ["a.py"]}
    issues = write(tmp_path, {"issues.jsonl": json.dumps(issue)}) / "issues.jsonl"
    table = run("speed", "issues", "--quick", "--django", shop, "--issues", issues, "--release", sys.executable)
    assert re.search(rf"whole issue.* ms \| {__version__}: ", table)
    linux = write(tmp_path / "linux", {"tax.c": "static int levy_tax(int net)\n{\n\treturn net;\n}\n"})
    table = run("speed", "graph", "first-calls", "--quick", "--django", shop, "--linux", linux)
    assert [row.split()[0] for row in measures(table)] == 3 * ["Django:"] + ["Linux:"]
    assert "holds the definition | 1 of 1 |" in table


def test_speed_with_stored_vectors(run, shop, tmp_path):
    # `crowd` needs a tree that is still being embedded when its searches end.
    modules = {f"part{n}.py": "".join(NOTES.replace("__init__", f"f{n}_{m}") for m in range(40)) for n in range(200)}
    inputs = ("--django", write(tmp_path / "large", modules), "--cases", write_cases(tmp_path / "cases.jsonl", shop))
    rows = measures(run("speed", "stored", "crowd", "--quick", *inputs))
    assert [row.split()[0] for row in rows] == ["Warm", "The", "16", "16"]


def test_team_load(run, shop):
    for server in (programs.Postgres, programs.Redis, programs.Milvus):
        if lacking := server.lacking():
            services.unavailable(f"team_load.py needs {lacking}")
    output = run("team_load.py", shop, "--clients", 2, "--rounds", 1, "--pause", 0, "--no-vectors")
    assert "Edit, sync and search: 2 times" in output
    assert output.endswith("\n0 errors\n")


def test_flood(run, shop):
    routes = ["/batch-upload", "/v1/search", "/v1/graph/stats"]
    output = run("flood.py", shop, "--samples", 1, "--connections", 2, "--routes", *routes)
    figures = re.findall(r"^(/\S+): upload [\d.]+x .*, search [\d.]+x .* statuses (.*); load", output, re.MULTILINE)
    assert [route for route, _ in figures] == routes
    assert set(re.findall(r"(\d+):", "".join(statuses for _, statuses in figures))) == {"200"}


def test_worktrees(run, shop):
    output = run("worktrees.py", shop, "--count", 2)
    assert re.search(r"[1-9]\d* texts embedded\. 2 worktrees: 2 more", output)
    assert re.search(r"^all +[\d,]+ -> +[\d,]+ bytes", output, re.MULTILINE)
