"""RDMA reads and writes between our provider and stock verbs, with keys sent as plain numbers."""

import pytest


@pytest.mark.also("windows-2.6")
def test_each_end_reads_and_writes_the_other(pair):
    pair.play("read_and_write")


def test_a_wrong_key_ends_the_connection_and_changes_nothing(pair):
    pair.play(*pair.by_role("suffer_a_wrong_key", "write_with_a_wrong_key"))


@pytest.mark.transports("roce")
@pytest.mark.also("windows-2.6")
def test_immediate_data_on_sends_and_writes(pair):
    pair.play("exchange_immediates")
