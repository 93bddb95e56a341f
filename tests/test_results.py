"""The results page must say what the stored runs hold."""

from benchmarks import explore_page, suite_page
from benchmarks.atari_page import PAGE, redrawn


def test_the_tables_are_those_of_the_stored_runs(tmp_path):
    page = PAGE.read_text()
    assert redrawn(page.replace("| Pong |", "| spoilt |"), tmp_path) == page


def test_the_suites_tables_are_those_of_its_stored_runs():
    page = suite_page.PAGE.read_text()
    assert suite_page.redrawn(page.replace("| Acrobot |", "| spoilt |")) == page


def test_the_table_of_sparse_tasks_is_that_of_their_stored_runs():
    page = explore_page.PAGE.read_text()
    spoilt = page.replace("| MemoryS13 |", "| spoilt |")
    assert explore_page.redrawn(spoilt) == page != spoilt
