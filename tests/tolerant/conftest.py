"""What both noise-tolerant learners must do."""

import pytest
from generated import learner


@pytest.fixture(params=["ordered", "weighted"])
def algorithm(request):
    return request.param


@pytest.fixture
def learn(algorithm):
    return learner(algorithm)
