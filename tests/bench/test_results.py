import pytest

from benchmarks.results import current


@pytest.mark.slow
def test_the_figures_in_the_readme_and_the_results_page_are_current():
    pages, plots = current()
    for path, text in pages.items():
        assert path.read_text(encoding="utf-8") == text, f"{path.name} is out of date: run `make results`"
    # A plot is drawn from the rows of its table, but its bytes change with the version of matplotlib.
    assert all(path.is_file() for path in plots)
