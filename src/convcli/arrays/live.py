"""Telling a stream that keeps coming, as from `tail -f`, from input that is merely long."""

import threading
import time
from collections.abc import Iterator
from itertools import chain
from queue import Empty, Queue

from convcli.core.numeric import Array

PATIENCE = 0.4  # seconds
BULK = 20_000  # samples a second, which nobody would want to watch
MOST_HELD = 50_000_000  # samples


def is_live(pieces: Iterator[Array]) -> tuple[Iterator[Array], bool]:
    """The same pieces, and whether they went on after the first, slowly or without end."""
    arrivals: Queue[Array | Exception | None] = Queue(maxsize=4)

    def fetch() -> None:
        try:
            for piece in pieces:
                arrivals.put(piece)
            arrivals.put(None)
        except Exception as error:
            arrivals.put(error)

    def take(timeout: float | None = None) -> Array | None:
        if isinstance(item := arrivals.get(timeout=timeout), Exception):
            raise item
        return item

    def rest() -> Iterator[Array]:
        while (piece := take()) is not None:
            yield piece

    threading.Thread(target=fetch, daemon=True).start()
    held, count, piece, start = [], 0, take(), time.monotonic()
    while piece is not None:
        held.append(piece)
        count += len(piece)
        wait = min(start + PATIENCE + count / BULK - time.monotonic(), 5 * PATIENCE)
        try:
            if wait <= 0 or count > MOST_HELD:
                raise Empty
            piece = take(wait)
        except Empty:
            return chain(held, rest()), True
    return iter(held), False
