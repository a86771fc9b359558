"""What an answer shows of the ranked units."""

import base64
import random

import pytest

from oce.domain.retrieval.rendering import section
from tests.support.snapshots import Tree

FILLER = {f"other/part_{n}.py": f"def part_{n}(value):\n    return value + {n}\n" for n in range(30)}
REFUND = '''"""Billing."""

import decimal


def refund_order(order):
    """Pay an order back.

    The gateway is asked twice,
    and the ledger is told afterwards.
    """
    return order.payment.reverse(order.total)
'''


def lines_of(hit):
    return [line.number for line in hit.shown]


def test_a_name_gets_its_definitions_as_code_and_its_uses_as_places():
    user = "def complain(order):\n    log(order)\n    # refund_order later\n    return refund_order(order)\n"
    other = "def refund_order(order):\n    a = 1\n    b = 2\n    c = 3\n    return None\n"
    tree = Tree({"billing.py": REFUND, "old.py": other, "desk.py": user, "words.py": "refund = order = 1\n", **FILLER})
    hits = tree.search("refund_order")
    assert {hit.path for hit in hits[:2]} == {"billing.py", "old.py"} and not any(hit.is_place for hit in hits[:2])
    assert [(hit.path, hit.is_place, lines_of(hit), hit.why) for hit in hits[2:]] == [
        ("desk.py", True, [1, 4], ["uses refund_order"])
    ]


def test_a_thin_wrapper_brings_the_function_that_does_the_work():
    wrapper = "from engine import settle_books\n\n\ndef close_day(day):\n    return settle_books(day)\n"
    tree = Tree({"api.py": wrapper, "engine.py": "def settle_books(when):\n    return 1\n", **FILLER})
    assert [(hit.symbol, hit.why) for hit in tree.search("close_day")] == [
        ("close_day", ["defines close_day"]),
        ("settle_books", ["does the work"]),
    ]


def test_an_abstract_method_brings_its_override():
    base = "class Store:\n    def save(self):\n        raise NotImplementedError\n"
    tree = Tree({"base.py": base, "disk.py": "class Disk(Store):\n    def save(self):\n        write(1)\n"})
    assert [hit.symbol for hit in tree.search("Store.save") if not hit.is_place] == ["Store.save", "Disk.save"]


def test_a_long_class_is_shown_as_its_outline():
    methods = "".join(
        f"    def step_{n}(self):\n        a = 1\n        b = 2\n        return a + b\n\n" for n in range(15)
    )
    (hit,) = Tree({"a.py": f"class Machine:\n    speed = 3\n\n{methods}"}).search("Machine")
    assert [line.text.strip() for line in hit.shown if line.text] == [
        "class Machine:",
        "speed = 3",
        *(f"def step_{n}(self):" for n in range(15)),
    ]


def test_a_bare_word_that_names_a_file_and_no_function_gets_that_file():
    tree = Tree({"lib/reply.js": "function send() {}\n", "lib/main.js": "var reply = require('./reply');\n"})
    assert tree.paths("reply")[0] == "lib/reply.js"


def test_a_long_doc_comment_is_folded_unless_it_is_what_matched():
    tree = Tree({"billing.py": REFUND, **FILLER})
    assert lines_of(tree.search("where is the payment of an order reversed")[0]) == [6, 7, 12]
    assert lines_of(tree.search("when is the ledger told about the gateway")[0]) == list(range(6, 13))
    assert "import decimal" not in tree.answer("billing.py")


def test_a_window_of_a_long_function_stands_under_its_signature():
    body = ["    total = add(total, 1)\n"] * 120
    body[70] = "    total = apply_surcharge(total)\n"
    (hit,) = Tree({"a.py": "def price(total):\n" + "".join(body)}).search("where is the surcharge applied", limit=1)
    text = section(hit)
    assert "Symbol: price\n     1\tdef price(total):\n...\n" in text
    assert "    72\t    total = apply_surcharge(total)" in text


def test_encoded_data_is_shortened():
    data = base64.b64encode(random.Random(0).randbytes(3000)).decode()
    logo = f'export function CompanyLogo() {{\n  const src = "data:image/png;base64,{data}";\n  return src;\n}}\n'
    block = "".join(f'        "{data[n : n + 76]}"\n' for n in range(0, 1520, 76))
    tree = Tree({"Logo.tsx": logo, "icon.py": f"def company_icon():\n    return (\n{block}    )\n"})
    assert "[4,000 encoded characters]" in tree.answer("CompanyLogo") and "return src" in tree.answer("CompanyLogo")
    assert max(len(tree.answer(name)) for name in ("CompanyLogo", "company_icon")) < 400


@pytest.mark.parametrize("copies", [12, 80])
def test_copies_are_shown_once_and_named(copies):
    retry = "def retry_upload(send):\n    return send() or send()\n"
    push = "def push_file(send):\n    # retry the upload once after a timeout\n    return send()\n"
    tree = Tree({**{f"services/s{n:02}/retry.py": retry for n in range(copies)}, "core/transfer.py": push})
    first, second = tree.search("where do we retry an upload")
    assert (first.symbol, second.path) == ("retry_upload", "core/transfer.py")
    assert len(first.copies) == min(copies - 1, 20) and first.path not in first.copies


def test_files_that_only_look_alike_to_the_index_are_both_shown():
    tree = Tree({f"{name}/limits.py": f"def max_upload():\n    return {n}\n" for n, name in enumerate("ab")})
    assert [(hit.path, hit.copies) for hit in tree.search("max_upload")] == [("a/limits.py", ()), ("b/limits.py", ())]


@pytest.mark.parametrize("path", ["api/refund.pb.go", "api/refund.go"])
def test_generated_code_ranks_below_its_hand_written_neighbour(path):
    written = "package billing\n\n// Settle computes the amount to refund for an order.\nfunc Settle(o Order) int {\n"
    generated = (
        "// Code generated by protoc-gen-go. DO NOT EDIT.\npackage api\n\ntype RefundOrderRequest struct {\n"
        "\tRefundAmount int\n}\n\nfunc (r *RefundOrderRequest) GetRefundAmount() int {\n\treturn r.RefundAmount\n}\n"
    )
    tree = Tree({"billing/settle.go": written + "\treturn o.Paid - o.Fee\n}\n", path: generated})
    assert tree.paths("how is the refund amount of an order computed")[0] == "billing/settle.go"
    assert tree.paths("GetRefundAmount")[0] == path


@pytest.mark.parametrize("path", ["api/orders.pb.go", "tests/test_orders.py", "docs/orders.md"])
def test_a_name_that_nothing_defines_leads_to_the_one_file_that_holds_it(path):
    code = "(order, limit):\n    return order.retry(limit) or retry(limit, order)\n"
    rivals = {f"shop/retry_limit_{n}.py": f"def retry_{n}{code}" for n in range(30)}
    tree = Tree({path: "// Code generated by a tool. DO NOT EDIT.\nsend(orderRetryLimit)\n", **rivals})
    assert tree.paths("orderRetryLimit")[0] == path
    assert tree.paths("order retry limit")[0] in rivals


def test_a_clear_match_gets_a_short_answer_and_ten_files_are_the_most():
    rivals = {f"shop/rival_{n}.py": f"def check_{n}(ledger):\n    return ledger.total > {n}\n" for n in range(30)}
    tree = Tree({"billing.py": REFUND, **rivals})
    assert len(set(tree.paths("ledger total"))) == 10
    assert [hit.path for hit in tree.search("reverse the payment in refund_order") if not hit.is_place] == [
        "billing.py"
    ]


@pytest.mark.parametrize("limit", [1, 3, 25])
def test_a_limit_gives_that_many_hits_as_code(limit):
    hits = Tree(FILLER).search("part value", limit=limit)
    assert (len(hits), any(hit.is_place for hit in hits)) == (limit, False)


def test_every_hit_holds_a_required_line():
    tree = Tree({"billing.py": REFUND, **FILLER})
    required = {tree.snapshot.by_path["billing.py"][0]: [10]}
    (hit,) = tree.search("part value of an order", required_lines=required)
    assert (hit.symbol, 10 in lines_of(hit)) == ("refund_order", True)


def test_scores_compare_between_scopes():
    query = "reverse the payment of an order"
    unrelated = Tree({"sort.py": "def sort_rows(order):\n    return order\n"}).search(query)[0]
    assert Tree({"billing.py": REFUND, "desk.py": "order = payment = 1\n"}).search(query)[0].score > unrelated.score


@pytest.mark.parametrize("filler", ["is short", "is too short", "is also short", "may break", "is against the spec"])
def test_a_filler_word_does_not_move_the_named_file(filler):
    tree = Tree(
        {
            "src/jar.py": "def lifetime():\n    return 60\n",
            "src/app.py": "from src.jar import lifetime\n\n\ndef cookie_expiry():\n    return lifetime()\n",
            "tests/test_jar.py": "def test_cookie_expiry_is_short():\n    assert lifetime()\n",
        }
    )
    for request in (f"the cookie expiry in src/jar.py {filler}", f"verify that the expiry in src/jar.py {filler}"):
        assert tree.paths(request)[0] == "src/jar.py"
    assert tree.paths("which tests cover src/jar.py")[::-1][0] == "src/jar.py"
    assert tree.paths("which tests cover src/jar.py")[0] == "tests/test_jar.py"


def test_a_word_beside_a_name_makes_it_a_question_and_no_lookup():
    check = "// Validates an ISBN.\nfunction validateChecksum(isbn: string) {\n  return isbn.length === 13;\n}\n"
    best = Tree({"book.ts": "interface Book {\n  isbn: string;\n}\n", "check.ts": check}).search("validate an ISBN")[0]
    assert (best.symbol, best.is_place) == ("validateChecksum", False)


@pytest.mark.parametrize("request_text", ["shop/steps.py:122", "shop/steps.py:121-124"])
def test_a_path_with_a_line_gets_the_definition_there(request_text):
    steps = "".join(f"def step_{n}():\n    return {n}\n\n\n" for n in range(60))
    assert [hit.symbol for hit in Tree({"shop/steps.py": steps, **FILLER}).search(request_text)] == ["step_30"]
