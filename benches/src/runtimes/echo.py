"""An echo server on protocols, the fastest interface. Standard input is the listening socket."""

import asyncio
import importlib
import os
import socket
import sys


class Echo(asyncio.Protocol):
    def connection_made(self, transport):
        transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.transport = transport

    def data_received(self, data):
        self.transport.write(data)


async def main():
    listener = socket.socket(fileno=os.dup(0))
    server = await asyncio.get_running_loop().create_server(Echo, sock=listener, backlog=1024)
    await server.serve_forever()


importlib.import_module(sys.argv[1]).run(main())
