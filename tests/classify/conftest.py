import pytest

from sqlrules.compiler import lookups


@pytest.fixture(scope="module", params=["case", "lookups"])
def lowering(request):
    """Large models are matched by lookups; this puts small ones through them too."""
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "lookups":
            patch.setattr(lookups, "COMPARISONS_AN_ATTRIBUTE", 0)
        yield
