from oce.client.sync import priority
from oce.client.walk.options import WalkOptions
from oce.client.walk.working_tree import walk
from tests.support.trees import write

FILES = {"a.c": "buffer", "b.c": "buffer flush_page()", "c.c": "flush_pages() my_flush_page buffer", "d.c": "int x;"}


def scan(root, request, should_stop=lambda: False):
    return priority.scan(write(root, FILES), walk(root, WalkOptions()).files, request, should_stop)


def test_files_with_rarer_whole_words_come_first(tmp_path):
    assert scan(tmp_path, "why does flush_page leak a buffer") == (["b.c", "a.c", "c.c"], False)


def test_the_matches_suffice_only_for_one_name_whose_files_are_all_listed(tmp_path, monkeypatch):
    assert scan(tmp_path, " flush_page ") == (["b.c"], True)
    assert scan(tmp_path, "absent_name") == ([], False)
    assert scan(tmp_path, "flush_page", iter([False, False, True]).__next__) == (["b.c"], False)
    monkeypatch.setattr(priority, "_MAX_FILES", 2)
    assert scan(tmp_path, "buffer") == (["a.c", "b.c"], False)
