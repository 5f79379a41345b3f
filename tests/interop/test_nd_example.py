"""examples/nd, a plain NetworkDirect program, against Linux's stock rping."""

from pairing import Pair, stock_rping, under_profile


def test_on_the_software_adapter(lab, role):
    ping(Pair(lab.windows, lab.guest, role), "softnd.dll")


def test_under_a_vendor_profile(lab, role, profile):
    ping(Pair(under_profile(lab.windows, profile), lab.guest, role), "ndprofile.dll")


def ping(pair, provider):
    def ours(role, address, port):
        return pair.ours.built("nd_rping"), role, address, port, provider

    our_output, linux_output = pair.run_with_stock(ours, stock_rping)
    # rping exits with 0 whenever its peer hangs up, so count the rounds.
    assert linux_output.count("ping data: ") == 10
    if pair.role == "server":
        assert our_output.count("echoed 5000 bytes") == 10
    else:
        assert our_output.count("echo of 64 bytes checked") == 10
        assert "ping data: jklmnopqrstuvwxyzabc" in linux_output
