"""How long an event takes to reach a WebSocket client, alone and among 100 of which 10 have stopped reading.

python benchmarks/clients.py
"""

import asyncio
import json
import multiprocessing
import time

import numpy as np
from websockets.asyncio.client import connect

from asd_stream.streamer.events.capture import Alarm
from asd_stream.streamer.session.handle import SessionHandle
from asd_stream.streamer.storage.log import Log
from asd_stream.streamer.web.server import Server

EVENTS, EACH_S, SIZE = 100, 0.05, 1_500  # Several times a live session's rate, each as large as its measures.


async def attend(address, readers, stalled, pipe):
    async def delays(client):
        return [-json.loads(await client.recv())["at_s"] + time.time() for _ in range(EVENTS)]

    clients = [await connect(address, proxy=None) for _ in range(readers + stalled)]
    for client in clients[readers:]:
        client.transport.pause_reading()
    pipe.send("ready")
    pipe.send(await asyncio.gather(*map(delays, clients[:readers])))


def listen(*arguments):
    asyncio.run(attend(*arguments))


if __name__ == "__main__":
    for readers, stalled in ((1, 0), (90, 10)):
        with Server() as server:
            server.start(SessionHandle((log := Log()).lines))
            ours, theirs = multiprocessing.Pipe()
            address = f"ws://127.0.0.1:{server.port}/ws?token={server.token}"
            multiprocessing.get_context("spawn").Process(
                target=listen, args=(address, readers, stalled, theirs)
            ).start()
            ours.recv()
            for _ in range(EVENTS):
                log.append(Alarm(kind="stage", at_s=time.time(), message="x" * SIZE))
                time.sleep(EACH_S)
            typical, slow = 1000 * np.percentile(ours.recv(), [50, 95])
            print(f"{readers} reading, {stalled} stalled: median {typical:.1f} ms, 95th percentile {slow:.1f} ms")
