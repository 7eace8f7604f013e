"""An MQTT publisher that is quicker than the broker, which no packaged one is."""

import socket
from collections.abc import Iterable

_AT_ONCE = 1000


def _packet(kind: int, body: bytes) -> bytes:
    size, head = len(body), bytearray([kind])
    while size > 127:
        size, low = divmod(size, 128)
        head.append(low | 128)
    return bytes([*head, size]) + body


def packets_of(messages: Iterable[tuple[str, bytes]]) -> list[bytes]:
    """For each topic and payload, a PUBLISH with QoS 1."""
    packets = []
    for number, (topic, payload) in enumerate(messages):
        name, packet_id = topic.encode(), (number % 65535 + 1).to_bytes(2)
        packets.append(_packet(0x32, len(name).to_bytes(2) + name + packet_id + payload))
    return packets


def publish(port: int, packets: list[bytes]) -> None:
    """Returns once the broker on loopback has acknowledged them all."""
    with socket.create_connection(("127.0.0.1", port)) as link, link.makefile("rb") as answers:
        link.sendall(_packet(0x10, b"\0\4MQTT\4\2\0\0\0\0"))
        assert answers.read(4) == b"\x20\2\0\0"
        for start in range(0, len(packets), _AT_ONCE):
            link.sendall(b"".join(some := packets[start : start + _AT_ONCE]))
            assert len(answers.read(4 * len(some))) == 4 * len(some)
