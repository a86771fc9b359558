from oce.domain.indexing.analysis import analyse
from oce.domain.indexing.facts import unpack
from oce.domain.indexing.own_names import MAX_OWN_NAMES, unpack_own_names
from oce.domain.indexing.terms import Field, hashed, whole_words
from oce.infrastructure.syntax.parsing import parse


def stored(source):
    return unpack(analyse("a.py", source.encode(), parse))[0].packed_own_names


def test_types_and_functions_of_several_words_are_stored_once_each():
    first = stored(
        "class Cart:\n    def add(self): ...\n    def add_item(self): ...\ndef add_item(): ...\nmax_items = 1\n"
    )
    symbols, wholes, counts = unpack_own_names([first, stored("x = 1\n"), stored("def größeDesKorbs(): ...\n")])
    assert counts == [2, 0, 1]
    assert symbols.tolist() == Field.SYMBOL.of(hashed(["cart", "add_item", "grössedeskorbs"])).tolist()
    assert wholes.tolist() == Field.BODY.of(whole_words(["Cart", "addItem", "größe_des_korbs"])).tolist()


def test_a_file_with_very_many_keeps_its_first():
    source = "".join(f"def step_{number}(): ...\n" for number in range(2 * MAX_OWN_NAMES))
    assert unpack_own_names([stored(source)])[0].tolist() == (
        Field.SYMBOL.of(hashed(f"step_{number}" for number in range(MAX_OWN_NAMES))).tolist()
    )
