"""Queue pairs connected by hand, datagrams and atomics: Windows against rxe."""

import re

import pytest

from lab.process import finish_all

pytestmark = pytest.mark.transports("roce")


@pytest.mark.parametrize("calls", ["plain", "extended"])
def test_each_feature(pair, calls):
    for output in finish_all(*pair.start("verbs_by_hand", [calls], ["plain"])):
        assert re.findall(r"done: (\w+)", output) == ["RC", "UC", "atomics", "UD", "RDMA_PS_UDP"]
