import pytest

from tests.support.server import asker

FILES = {
    "shop/checkout.py": "from shop.cart import total\n\n\ndef pay(items):\n    return total(items)\n",
    "shop/cart.py": "from shop.prices import gross\n\n\ndef total(items):\n    return sum(map(gross, items))\n",
    "shop/prices.py": "def gross(item):\n    return item.cost\n\n\ndef unused():\n    pass\n",
    "shop/old.py": "def unused():\n    pass\n",
}


@pytest.fixture(scope="module")
def ask(server):
    return asker(server, FILES)


def test_results_are_the_steps_in_order(ask):
    answer = ask("graph/path", source="pay", target="gross")
    fields = ("chain", "depth", "symbol", "path", "line", "confidence", "via", "text")
    assert [tuple(step[field] for field in fields) for step in answer["results"]] == [
        (1, 0, "pay", "shop/checkout.py", 5, "exact", "call", "return total(items)"),
        (1, 1, "total", "shop/cart.py", 5, "probable", "value", "return sum(map(gross, items))"),
        (1, 2, "gross", "shop/prices.py", 1, "probable", None, "def gross(item):"),
    ]
    assert (answer["notices"], answer["omitted"]) == ([], 0)


@pytest.mark.parametrize(
    ("fields", "notice"),
    [
        ({"source": "gross", "target": "pay"}, "one of 2 calls leads the other way"),
        ({"source": "pay", "target": "gross", "exact_only": True}, "Every chain has a probable call"),
        ({"source": "pay", "target": "unused"}, "2 definitions are named 'unused'"),
        ({"source": "pay", "target": "old.py:unused"}, "No call chain leads from 'pay' to 'old.py:unused'."),
        ({"source": "pay", "target": "checkout.py:pay"}, "Both ends name 'pay', and no chain of calls leads back"),
        ({"source": "pay_all", "target": "gross"}, "No file or definition in this tree is named 'pay_all'"),
    ],
)
def test_an_empty_answer_says_why(ask, fields, notice):
    answer = ask("graph/path", **fields)
    assert answer["results"] == []
    assert notice in answer["notices"][0]
