"""The iWARP port mapper, against Debian's iwpmd."""

from pathlib import Path

import pytest
from packets import Recording

from lab.machine import fresh_port
from lab.process import finish_all

pytestmark = pytest.mark.transports("iwarp")

REQUEST, ACCEPT, ACK = 0x04, 0x14, 0x24


@pytest.fixture(scope="module")
def labs():
    """A guest for these tests alone, since its kernel goes on calling an iwpmd that has ended."""
    started = {}
    yield started
    for lab in started.values():
        lab.close()


def start_iwpmd(lab):
    # Linux's iwpm_register_pid sends its request before it has stored it, and the kernel crashes if
    # iwpmd answers in between. So all that the guest starts from now on shares one processor.
    lab.guest.run("taskset", "--pid", "1", "1")
    iwpmd = lab.guest.start("iwpmd", "--systemd")
    # It opens its netlink socket after the UDP ones, and then introduces itself to the kernel.
    sockets = ("grep", "-cE", r"^\S+ +20 +[1-9]\w* +0+3 ", "/proc/net/netlink")
    iwpmd.wait_until(lambda: lab.guest.start(*sockets).wait() == 0, "a netlink socket")


def test_a_mapped_port_is_dialled(lab):
    guest, mapped = lab.guest, fresh_port()
    script = Path(__file__).with_name("fixed_mapper.py")
    mapper = guest.start("python3", "-S", script, mapped)
    server = guest.start(guest.built("transfers"), "server", guest.address, mapped, "events")
    mapper.expect("^ready")
    server.expect("^listening")
    # The plain port takes the call, as a program's own TCP server on that number would.
    plain = fresh_port()
    guest.serve(plain, "busybox", "nc", "-ll", "-p", plain, "-e", "sleep", 60)
    program = lab.windows.built("transfers")
    client = lab.windows.start(program, "client", guest.address, plain, "events")
    for output in finish_all(client, server):
        assert "done: 5 rounds" in output
    mapper.expect("^acknowledged")


@pytest.mark.also("native-1.17")
def test_a_connect_takes_under_a_second(lab, pair, tmp_path):
    start_iwpmd(lab)
    if pair.role == "client":
        # A caller does not wait for iwpmd, whose first answer comes late in the emulated guest.
        pair.play("read_and_write_a_little")
    recording = Recording(lab, tmp_path / "link.pcap", "tcp or udp port 3935")
    pair.play("read_and_write_a_little")
    packets = recording.finish()
    datagrams = [packet for packet in packets if not packet.is_tcp]
    mapping = [packet.payload[0] for packet in datagrams]
    # Our own call may be answered before iwpmd has answered, and then needs no acknowledgement.
    assert set(mapping) >= ({REQUEST, ACCEPT, ACK} if pair.role == "server" else {REQUEST, ACCEPT})
    # The capture may begin with iwpmd repeating its answer to the connect before.
    request = datagrams[mapping.index(REQUEST)]
    reply = next(packet for packet in packets if packet.payload.startswith(b"MPA ID Rep"))
    print(f"connected in {reply.seconds - request.seconds:.3f} s")
    assert reply.seconds - request.seconds < 1


def test_our_listener_leaves_the_port_to_iwpmd_where_the_kernel_has_an_iwarp_device(lab):
    def holds_the_port(**variables):
        guest = lab.guest.with_env(FI_PROVIDER="ndverbs", **lab.native.env, **variables)
        server = guest.start(guest.built("ndverbs"), "serve", f"{guest.address}:{fresh_port()}")
        server.expect("^listening on .* with the provider ndverbs$")
        sockets = guest.run("cat", "/proc/net/udp")
        server.kill()
        return f":{3935:04X} " in sockets

    assert not holds_the_port()
    assert holds_the_port(NDVERBS_SOFT_PORT_MAPPER="on")
