from hypothesis import example, given
from hypothesis import strategies as st

from oce.domain.indexing import terms


@given(st.text("abesXYURLs_019 .éß語", max_size=40))
@example("getURLsFor HTTPServer __init__ mmGRBM_CNTL__READ_TIMEOUT_MASK x2_ _ " + "long_" * 21)
def test_a_file_gets_the_terms_that_a_request_with_the_same_text_does(text):
    tokens = [token.decode() for token in terms.tokens(text.encode())]
    words = [word for token in tokens for word in terms.words(token, single_characters=True)]
    found, lengths = terms.occurrences([text.encode()])
    assert found.tolist() == terms.hashed(map(terms.stem, words)).tolist()
    assert lengths == [len(words)]


@given(st.lists(st.text("abesXYURLs_019 .+éß語", max_size=20), max_size=3))
@example(["getURLsFor", "", "operator+", "long_" * 21, "x" * 101])
def test_the_terms_of_a_names_parts_are_those_of_the_parts_written_apart(names):
    found, lengths = terms.part_terms(names)
    expected, counts = terms.terms_of(terms.tokens(" ".join(terms.split_identifier(name)).encode()) for name in names)
    assert (found.tolist(), lengths) == (expected.tolist(), counts)
