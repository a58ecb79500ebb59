import pytest

from market import Market


@pytest.fixture(scope="session")
def market(tmp_path_factory, spark):
    """Read only: sound files for March 1 to 5, and a champion from the 5th."""
    project = Market(tmp_path_factory.mktemp("market")).open()
    project.run(5)
    project.published = project.exported("candidates")
    return project


@pytest.fixture
def today(market, tmp_path):
    """A copy, for a test to deliver March 6 to."""
    return market.copied_to(tmp_path / "copy")
