"""Progress on standard error: bars on a terminal, and a line now and then in a log file."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.table import Table

from matlens.runtime import Progress

SHOW_AFTER_SECONDS = 0.5
LOG_EVERY_SECONDS = 30.0

_MOST_BARS = 6


@contextmanager
def progress_bars() -> Iterator[Callable[[Progress], None]]:
    """Give the listener for ``Runtime(progress=...)``. Only work that lasts is shown."""
    running: dict[int, tuple[float, Progress]] = {}

    def listen(event: Progress) -> None:
        if event.finished:
            running.pop(event.id, None)
        else:
            running[event.id] = running.get(event.id, (time.monotonic(),))[0], event

    over = threading.Event()
    painter = threading.Thread(target=_paint, args=(running, over), daemon=True)
    painter.start()
    try:
        yield listen
    finally:
        over.set()
        painter.join()


def _paint(running: dict[int, tuple[float, Progress]], over: threading.Event) -> None:
    """Rich's own ``Progress`` writes nothing to a log file until the end, which may be days away."""
    if over.wait(SHOW_AFTER_SECONDS):
        return
    from rich.live import Live

    console = Console(stderr=True, markup=False, highlight=False)
    live = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False)
    while not over.wait(0.1 if console.is_terminal else LOG_EVERY_SECONDS):
        now = time.monotonic()
        ages = [(now - started, event) for started, event in running.copy().values()]
        lasting = [(age, event) for age, event in ages if age > SHOW_AFTER_SECONDS][:_MOST_BARS]
        if not console.is_terminal:
            for age, event in lasting:
                console.print(f"{event.label}: {_status(age, event)}", soft_wrap=True)
        elif lasting:
            live.start()
            live.update(_bars(lasting), refresh=True)
        else:
            live.stop()
    live.stop()


def _bars(lasting: list[tuple[float, Progress]]) -> Table:
    from rich.progress_bar import ProgressBar

    table = Table.grid(padding=(0, 2))
    for age, event in lasting:
        table.add_row(event.label, ProgressBar(event.total, event.done, width=24), _status(age, event))
    return table


def _status(age: float, event: Progress) -> str:
    text = f"{event.done:,} of {event.total:,} in {timedelta(seconds=round(age))}"
    if not event.done:
        return text
    return f"{text}, about {timedelta(seconds=round(age * (event.total / event.done - 1)))} left"
