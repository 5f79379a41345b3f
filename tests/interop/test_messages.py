"""Connections and messages between our provider and stock verbs."""

import pytest
from pairing import Pair, under_profile

on_both_versions = pytest.mark.also("windows-2.6", on=["iwarp"])


@pytest.mark.also("windows-2.6", "native-1.17")
def test_vectors_cut_differently_at_each_end(pair):
    _, linux = pair.exchange_messages()
    version = "2.6" if "LD_LIBRARY_PATH" in pair.linux.env else "1.17"
    assert f"provider verbs, domain {pair.linux.device}, libfabric {version}" in linux


def test_vectors_under_a_vendor_profile(lab, role, profile):
    ours, _ = Pair(under_profile(lab.windows, profile), lab.guest, role).exchange_messages()
    assert "domain soft-" not in ours


def test_vectors_over_ipv6(lab, role):
    # Wine cannot let in rxe's IPv6 packets, whose UDP checksum is zero.
    ours = lab.native if lab.transport == "roce" else lab.windows
    Pair(ours, lab.guest, role, ipv6=True).exchange_messages()


@on_both_versions
def test_connection_data(pair):
    pair.play("exchange_connection_data")


@on_both_versions
def test_reject_data(pair):
    pair.play("reject_with_data")


@on_both_versions
def test_200_connections_whose_first_message_leaves_at_once(pair):
    pair.play("connect_many_times")


def test_server_speaks_first(pair):
    pair.play("let_the_server_speak_first")


@on_both_versions
def test_overrun(pair):
    pair.play(*pair.by_role("suffer_overrun", "send_too_much"))


@on_both_versions
def test_hang_up_right_after_a_send(pair):
    pair.play(*pair.by_role("suffer_hang_up", "send_and_close"))


def test_linux_peer_is_killed(pair):
    ours, linux = pair.start_parts("suffer_hang_up", "send_and_linger")
    ours.expect("the last message arrived")
    linux.kill()
    assert "done: suffer_hang_up" in ours.finish()


def test_sends_with_a_completion_level_while_linux_is_sending(lab, role):
    # Wine does not report TCP's acknowledgements, and siw may not survive the Read that stands in.
    ours = lab.native if lab.transport == "iwarp" else lab.windows
    Pair(ours, lab.guest, role).play("send_with_a_level", "answer_each_message")


@on_both_versions
def test_late_receives_at_our_end(pair):
    pair.play("receive_late", "send_early")
