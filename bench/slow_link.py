"""A TCP relay on loopback that stands for a network with a delay, or with a limited rate.

slow_link.py PORT TARGET_PORT SECONDS_EACH_WAY BYTES_A_SECOND
"""

import asyncio
import sys
import time
from dataclasses import dataclass


@dataclass
class Link:
    """One direction, which all connections share."""

    delay: float
    rate: float
    free_at: float = 0

    async def carry(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        while data := await source.read(1 << 16):
            # A pause of a few milliseconds is made up for, as a buffer would.
            self.free_at = max(self.free_at, time.monotonic() - 0.005) + len(data) / self.rate
            wait = max(self.free_at - time.monotonic(), 0) + self.delay
            if wait > 0:
                await asyncio.sleep(wait)
            sink.write(data)
        sink.close()


async def serve(port: int, target: int, delay: float, rate: float) -> None:
    out, back = Link(delay, rate), Link(delay, rate)

    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", target)
        both = out.carry(reader, far_writer), back.carry(far_reader, writer)
        await asyncio.gather(*both, return_exceptions=True)

    server = await asyncio.start_server(connect, "127.0.0.1", port)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]), float(sys.argv[4])))
