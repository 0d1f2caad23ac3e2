import pytest

from paper_sets import paper_sets


@pytest.fixture(scope="session")
def sets(data_dir):
    return paper_sets(data_dir)
