import pytest

from sqlrules import tuning


@pytest.fixture
def small_samples(monkeypatch):
    """A table of some thousands of rows is sampled, twice, as one of millions is."""
    monkeypatch.setattr(tuning, "WHOLE_ROWS", 2_000)
    monkeypatch.setattr(tuning, "SAMPLE_ROWS", 1_500)


@pytest.fixture(params=[1_000, 20_000], ids=["whole", "sampled"])
def rows(request, small_samples):
    return request.param
