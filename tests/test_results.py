"""The results page must say what the stored runs hold."""

from benchmarks.atari_page import PAGE, redrawn


def test_the_tables_are_those_of_the_stored_runs(tmp_path):
    page = PAGE.read_text()
    assert redrawn(page.replace("| Pong |", "| spoilt |"), tmp_path) == page
