"""A TCP proxy on loopback that can count, delay and cut what passes through it."""

import contextlib
import queue
import socket
import threading
import time

from hedgerow_common.names import split_address


class Proxy:
    """`delay` is added in each direction. Set `on_bytes` to act when so many bytes have passed.

    `rate` is the bytes a second in each direction, which connections share. Each queues without limit for its turn.
    """

    def __init__(self, target, delay=0.0, rate=None):
        self.target, self.delay, self.rate = split_address(target), delay, rate
        self._free_at = [0.0, 0.0]
        self.bytes, self.is_down, self.on_bytes = 0, False, None
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._sockets, self._lock = [], threading.Lock()
        self._flowing = threading.Event()
        self._flowing.set()
        _in_background(self._accept)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()
        self._flowing.set()

    def cut(self):
        """Drop the open connections, and refuse new ones until `mend`."""
        self.is_down = True
        self.drop_connections()

    def drop_connections(self):
        while self._sockets:
            _close(self._sockets.pop())

    def hold(self):
        """Pass nothing on until `mend`, not even what has been sent already."""
        self._flowing.clear()

    def mend(self):
        self.is_down = False
        self._flowing.set()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                try:
                    if self.is_down:
                        raise ConnectionRefusedError
                    far = socket.create_connection(self.target)
                except OSError:
                    near.close()
                    continue
                self._sockets += [near, far]
                for direction, (source, sink) in enumerate([(near, far), (far, near)]):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    pending = queue.SimpleQueue()
                    _in_background(self._read, source, pending)
                    _in_background(self._write, sink, pending, direction)

    def _read(self, source, pending):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 18):
                with self._lock:
                    self.bytes += len(data)
                    if self.on_bytes and self.bytes >= self.on_bytes[0]:
                        (_, act), self.on_bytes = self.on_bytes, None
                        act()
                pending.put((time.monotonic() + self.delay, data))
        pending.put(None)

    def _write(self, sink, pending, direction):
        with contextlib.suppress(OSError):
            for due, data in iter(pending.get, None):
                self._flowing.wait()
                if (wait := due - time.monotonic()) > 0:
                    time.sleep(wait)
                for start in range(0, len(data), step := 4096 if self.rate else len(data)):
                    self._take_turn(direction, len(data[start : start + step]))
                    sink.sendall(data[start : start + step])
        _close(sink)

    def _take_turn(self, direction, size):
        if self.rate:
            with self._lock:
                until = self._free_at[direction] = max(self._free_at[direction], time.monotonic()) + size / self.rate
            time.sleep(max(until - time.monotonic(), 0))

    @property
    def connections(self):
        return sum(connection.fileno() >= 0 for connection in self._sockets) // 2


def _close(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()


def _in_background(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()
