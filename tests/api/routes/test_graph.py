import sqlite3

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oce.contract.tokens import count_tokens
from oce.domain.graph.repository_map import render_map
from tests.support.server import Server, asker
from tests.support.snapshots import Tree

SHOP = {
    "shop/prices.py": """\
class PriceList:
    currency = "EUR"

    def net_price(self, item):
        def rounded(value):
            return round(value, 2)

        return rounded(item.cost)


def gross_price(item):
    return PriceList().net_price(item) * 1.2
""",
    "shop/cart.py": """\
from shop.prices import gross_price


def cart_total(items):
    return sum(gross_price(item) for item in items)


def sorted_by_price(items):
    return sorted(items, key=gross_price)
""",
    "shop/checkout.py": "from shop import cart\n\n\ndef pay(items):\n    return cart.cart_total(items)\n",
    "shop/legacy.py": "class Old:\n    def net_price(self):\n        pass\n\n\ndef guess(a):\n"
    "    return a.net_price()\n",
    "tests/test_paying.py": "from shop.checkout import pay\n\n\ndef test_pay():\n    assert pay([]) == 0\n",
    "tests/test_prices.py": "def test_by_command_line(run):\n    run('prices')\n",
    "README.md": "# Shop\n\n## Prices\r\n\nCall gross_price.\r\n",
}


@pytest.fixture(scope="module")
def ask(server):
    return asker(server, SHOP)


def sites(answer):
    return [(one["path"], one["line"], one["symbol"], one["confidence"]) for one in answer["results"]]


@pytest.mark.parametrize(
    "name",
    [
        "PriceList.net_price",
        "PriceList::net_price",
        "`PriceList#net_price()`",
        "shop.prices.PriceList.net_price",
        "prices.py:net_price",
        "shop/prices.py::PriceList::net_price",
        "shop/prices.py:8",
    ],
)
def test_a_symbol_by_any_spelling(ask, name):
    (found,) = ask("graph/symbol", name=name)["results"]
    assert (found["path"], found["line"], found["end_line"], found["kind"]) == ("shop/prices.py", 4, 8, "method")
    assert found["signature"] == "def net_price(self, item)"


def test_an_unknown_name_gets_a_suggestion(ask):
    answer = ask("graph/callers", name="gross_prize")
    assert answer["results"] == []
    assert "Did you mean gross_price?" in answer["notices"][0]


@pytest.mark.parametrize(
    ("pattern", "hints"),
    [
        ("shop/prcies.py", ["shop/prices.py?"]),
        ("shpo", ["shop?"]),
        ("shpo/**", ["shop?"]),
        ("shop/prices.py", []),
        ("*.rs", []),
        ("unheard/of", []),
    ],
)
def test_a_misspelt_path_filter_gets_a_suggestion(ask, pattern, hints):
    for route, fields in {"search": {"query": "price"}, "grep": {"pattern": "price"}}.items():
        notices = ask(route, paths=[pattern], **fields)["notices"]
        assert [notice.partition("Did you mean ")[2] for notice in notices if "Did you mean" in notice] == hints


def test_a_misspelt_folder_as_the_change_gets_a_suggestion(server):
    ask = asker(server, {"src/shop/cart.py": "x = 1\n", "shop.py": "y = 1\n"})
    assert "Did you mean src/shop" in ask("impact", targets=["src/shpo"])["notices"][0]


def test_a_symbol_names_its_overloads(server):
    ask = asker(server, {"Owner.java": "class Owner {\n  void pet() {}\n  void pet(int a) {}\n  void age() {}\n}\n"})
    assert ask("graph/symbol", name="pet")["notices"] == ["Owner.java:Owner.pet has further overloads, by line: 3."]
    assert ask("graph/symbol", name="age")["notices"] == []
    assert ask("graph/callers", name="pet")["notices"][-1].endswith("further overloads, by line: 3.")
    assert ask("history", symbol="pet")["notices"][0].endswith("by line: 3. The history covers all of them.")


@pytest.mark.parametrize(("name", "is_url"), [("/owners/7", True), ("GET /owners", True), ("src/owners", False)])
def test_a_url_given_as_a_name_is_pointed_to_the_routes(ask, name, is_url):
    (notice,) = ask("graph/callers", name=name)["notices"]
    assert ("ask for `routes`" in notice) == is_url


def test_a_url_with_the_wrong_method_is_told_the_right_ones(server):
    code = 'from flask import Flask\napp = Flask("a")\n@app.get("/owners/<key>")\ndef show(key): ...\n'
    answer = asker(server, {"owners.py": code})("graph/routes", text="DELETE /owners/7")
    assert (answer["results"], answer["notices"]) == ([], ["No route answers that method there. The path takes GET."])


def test_a_file_that_is_not_parsed_hides_no_suggestion(server):
    ask = asker(server, {"shop/cart.py": "def levy_tax(): ...\n", "run.cbl": "PERFORM LEVY_TAKS. *> py\n"})
    (notice,) = ask("graph/callers", name="shop/crat.py")["notices"]
    assert notice.endswith("Did you mean shop/cart.py?")
    unparsed, hint = ask("graph/callers", name="LEVY_TAKS")["notices"]
    assert ("run.cbl" in unparsed, hint) == (True, "Did you mean levy_tax?")
    assert "Did you mean shop/cart.py?" in ask("impact", targets=["shop/crat.py"])["notices"][0]


def test_callers_carry_their_evidence_and_count_other_uses(ask):
    answer = ask("graph/callers", name="gross_price")
    assert sites(answer) == [("shop/cart.py", 5, "cart_total", "exact")]
    assert answer["results"][0]["text"] == "return sum(gross_price(item) for item in items)"
    assert answer["notices"] == ["`neighbors` lists 1 other use, such as a reference or import."]


def test_an_ambiguous_name_lists_its_candidates_and_each_call_once(ask):
    answer = ask("graph/callers", name="net_price")
    assert [one["symbol"] for one in answer["candidates"]] == ["Old.net_price", "PriceList.net_price"]
    assert sites(answer) == [("shop/prices.py", 12, "gross_price", "exact"), ("shop/legacy.py", 7, "guess", "probable")]
    assert "shop/legacy.py:Old.net_price" in answer["notices"][0]
    assert len(ask("graph/callers", name="net_price", exact_only=True)["results"]) == 1


def test_unlikely_edges_are_counted_and_listed_on_request(server):
    files = {f"{name}/jobs.py": f"class {name.title()}:\n    def drain(self): ...\n" for name in ("a", "b", "c")}
    files["main.py"] = "from a.jobs import A\n\nA().drain()\n"
    files["any.py"] = "def stop(thing):\n    thing.drain()\n"
    ask = asker(server, files)
    default, every = (ask("graph/callers", name="A.drain", include_unlikely=flag) for flag in (False, True))
    assert (sites(default), default["unlikely"]) == ([("main.py", 3, "", "exact")], 1)
    assert "1 unlikely result" in default["notices"][0]
    assert [(one["path"], one["probability"] >= 0.5) for one in every["results"]] == [
        ("main.py", True),
        ("any.py", False),
    ]
    assert (every["unlikely"], every["notices"]) == (0, [])


def test_no_callers_is_never_a_sure_zero(ask):
    assert "cannot be seen" in ask("graph/callers", name="sorted_by_price")["notices"][0]


def test_callees_by_depth(ask):
    results = ask("graph/callees", name="pay", depth=2)["results"]
    assert [(one["symbol"], one["line"], one["evidence"], one["depth"]) for one in results] == [
        ("cart_total", 4, "shop/checkout.py:5", 1),
        ("gross_price", 11, "shop/cart.py:5", 2),
    ]


def test_neighbours_by_edge_kind_and_folder(ask):
    def reached(name, **fields):
        return [one["symbol"] or one["path"] for one in ask("graph/neighbors", name=name, **fields)["results"]]

    assert reached("gross_price", edges=["reference"]) == ["sorted_by_price"]
    assert reached("gross_price", direction="out", kinds=["class"]) == ["PriceList"]
    assert reached("pay", edges=["test"], kinds=["function"]) == ["test_pay"]
    assert reached("shop/prices.py", edges=["test"]) == ["tests/test_prices.py"]
    assert reached("pay", under="./shop/") == ["cart_total"]


def test_a_filter_that_hides_every_edge_says_so(ask):
    for fields in ({"under": "nowhere"}, {"kinds": ["klass"]}):
        answer = ask("graph/neighbors", name="pay", **fields)
        assert (answer["results"], answer["notices"][-1].endswith("Ask without the filter.")) == ([], True)


def test_stats(ask):
    answer = ask("graph/stats")
    assert (answer["files"], answer["symbols"]["class"], answer["probable_edges"]) == (7, 2, {"call": 2})
    assert answer["exact_edges"]["call"] == 6


def test_impact_is_ranked_with_chains_and_tests(ask):
    answer = ask("impact", targets=["gross_price"])
    assert [one["symbol"] for one in answer["results"]] == ["cart_total", "pay", "sorted_by_price"]
    assert answer["results"][1]["chain"] == [
        "shop/prices.py:gross_price",
        "shop/cart.py:cart_total",
        "shop/checkout.py:pay",
    ]
    assert [(one["path"], one["symbols"], one["confidence"]) for one in answer["tests"]] == [
        ("tests/test_prices.py", [], "probable"),
        ("tests/test_paying.py", ["test_pay"], "exact"),
    ]
    assert len(ask("impact", targets=["gross_price"], depth=1)["results"]) == 2


def test_impact_of_a_file_a_folder_and_a_diff(ask):
    assert [one["symbol"] for one in ask("impact", targets=["shop/cart.py"])["results"]] == ["pay"]
    assert ask("impact", targets=["shop"])["results"] == []
    diff = "--- a/shop/cart.py\n+++ b/shop/cart.py\n@@ -5 +5 @@\n-    return 0\n+    return 1\n"
    answer = ask("impact", diff=f"{diff}--- a/gone.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n")
    assert ([one["symbol"] for one in answer["changed"]], sites(answer)) == (
        ["cart_total"],
        [("shop/checkout.py", 5, "pay", "exact")],
    )
    assert "gone.py" in answer["notices"][0]
    assert "unified diff" in ask("impact", 422, diff="not a diff")["detail"]
    assert "Name a path" in ask("impact", 422)["detail"]


def test_an_outline_has_no_bodies_and_keeps_the_outer_names_when_cut(ask, server):
    assert ask("outline", path="prices.py")["text"].split("\n") == [
        "1: class PriceList",
        '2:   currency = "EUR"',
        "4:   def net_price(self, item)",
        "11: def gross_price(item)",
    ]
    long = {"long.py": "class A:\n" + "".join(f"    def m{n}(self): ...\n" for n in range(20)) + "def last(): ...\n"}
    cut = asker(server, long)("outline", path="long.py", max_chars=100)
    assert ([one["symbol"] for one in cut["symbols"]], cut["omitted"]) == (
        ["A", "A.m0", "A.m1", "A.m2", "A.m3", "last"],
        16,
    )
    assert "is a folder" in ask("outline", 422, path="shop")["detail"]
    assert "No indexed file" in ask("outline", 422, path="../../etc/passwd")["detail"]


def test_a_file_by_line_range(ask):
    answer = ask("file", path="README.md", start_line=3, end_line=99)
    assert (answer["text"], answer["end_line"], answer["total_lines"]) == ("## Prices\n\nCall gross_price.", 5, 5)
    assert "from line 5" in ask("file", path="shop/prices.py", max_chars=100)["notices"][0]
    assert "lines 1 to 5" in ask("file", 422, path="README.md", start_line=6)["detail"]


def test_a_split_file_is_cited_by_its_whole_lines(server):
    parts = {"big.py#chunk1of2": "def first():\n    pass\n", "big.py#chunk2of2": "def second():\n    first()\n"}
    ask = asker(server, parts)
    assert sites(ask("graph/callers", name="big.py:1")) == [("big.py", 4, "second", "exact")]
    assert ask("outline", path="big.py")["text"] == "1: def first()\n3: def second()"
    assert ask("file", path="big.py", start_line=2, end_line=3)["text"] == "    pass\ndef second():"
    assert [one["line"] for one in ask("grep", pattern="first")["matches"]] == [1, 4]


def test_the_map_leads_with_what_is_leaned_on_or_with_the_task(ask):
    assert ask("map", budget=15)["text"] == "shop/prices.py\n11: def gross_price(item)"
    assert ask("map", budget=15, task="pay at the checkout")["text"] == "shop/checkout.py\n4: def pay(items)"
    whole = ask("map")
    assert (whole["omitted"], whole["tokens"]) == (0, count_tokens(whole["text"]))
    assert "test_pay" not in whole["text"]


@settings(max_examples=30)
@given(st.integers(1, 200))
def test_the_map_fits_its_budget(budget):
    drawn = render_map(Tree(SHOP).snapshot, budget, count_tokens, {})
    assert count_tokens(drawn.text) == drawn.tokens <= budget
    assert not drawn.omitted or drawn.tokens > budget - 25


def test_grep(ask):
    def lines(**fields):
        return [f"{one['path']}:{one['line']}" for one in ask("grep", **fields)["matches"]]

    assert lines(pattern="pay([])") == ["tests/test_paying.py:5"]
    assert lines(pattern=r"^## PRICES$", regex=True, ignore_case=True) == ["README.md:3"]
    assert lines(pattern="import", paths=["*.py", "!tests"]) == ["shop/cart.py:1", "shop/checkout.py:1"]
    assert "not valid" in ask("grep", 422, pattern="(", regex=True)["detail"]


def test_a_runaway_pattern_is_stopped_and_the_next_one_runs(ask):
    assert "was stopped" in ask("grep", 422, pattern=r"((.*)*)*\x00", regex=True)["detail"]
    assert ask("grep", pattern="EUR")["matches"] == [
        {"path": "shop/prices.py", "line": 2, "text": '    currency = "EUR"'}
    ]


def test_a_symbol_with_3000_callers_gets_bounded_answers_that_say_how_to_go_on(server):
    files = {"log.py": "def log_event(text):\n    pass\n"}
    for module in range(30):
        calls = "".join(f"def job_{number}():\n    log_event('{'x' * 300}')\n" for number in range(100))
        files[f"jobs/module_{module}.py"] = f"from log import log_event\n{calls}"
    ask = asker(server, files)
    for route, fields, omitted in [
        ("graph/callers", {"name": "log_event"}, 2950),
        ("graph/neighbors", {"name": "log_event"}, 2980),
        ("impact", {"targets": ["log_event"]}, 2950),
        ("grep", {"pattern": "log_event('"}, 2950),
    ]:
        answer = ask(route, **fields)
        assert len(str(answer)) < 25_000
        assert answer["omitted"] == omitted
        assert f"{omitted:,} more are left out. Narrow the request with" in answer["notices"][-1]
    last = ask("graph/callers", name="log_event", offset=2990)
    assert (len(last["results"]), last["omitted"]) == (10, 0)


def test_links_that_are_damaged_on_disk_are_read_again(tmp_path):
    with Server(tmp_path) as server:
        ask = asker(server, SHOP)
        before = ask("graph/callers", name="gross_price")
        server.stop()
        with sqlite3.connect(server.data.database) as database:
            assert database.execute("UPDATE links SET record = x'00'").rowcount == 6
        server.start()
        assert ask("graph/callers", name="gross_price") == before


@pytest.mark.parametrize("whole", ["/", "", "."])
def test_the_whole_tree_as_a_filter_is_no_filter(ask, whole):
    for route, fields in (("search", {"query": "price"}), ("grep", {"pattern": "price"}), ("history", {})):
        assert ask(route, paths=[whole], **fields) == ask(route, **fields)
    assert ask("graph/neighbors", name="shop/prices.py", under=whole) == ask("graph/neighbors", name="shop/prices.py")
