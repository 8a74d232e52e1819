"""The socket of a command that serves."""

import os
import socket

from app.doors.cli.common import fail


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        why = os.strerror(error.errno or 0) if (error.errno or 0) > 0 else error.strerror
        fail(f"Cannot listen on {host}:{port}: {why}. Choose another --port.")
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
