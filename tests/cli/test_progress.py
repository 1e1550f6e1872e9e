import time

import pytest

from matlens.cli import progress
from matlens.runtime import Progress


@pytest.mark.parametrize("terminal", [False, True])
def test_running_work_is_shown_and_finished_work_is_not(monkeypatch, capsys, terminal):
    monkeypatch.setenv("TTY_COMPATIBLE", str(int(terminal)))
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "SHOW_AFTER_SECONDS", 0.0)
    monkeypatch.setattr(progress, "LOG_EVERY_SECONDS", 0.01)
    shown, deadline = "", time.monotonic() + 20
    with progress.progress_bars() as draw:
        draw(Progress(1, "Screening", 4, 4, True))
        draw(Progress(2, "Subsets of [3]", 250, 1000, False))
        while "left" not in shown and time.monotonic() < deadline:
            time.sleep(0.02)
            shown += capsys.readouterr().err
    assert "Subsets of [3]" in shown
    assert "250 of 1,000" in shown
    assert ("\x1b[" in shown) == terminal
    assert "Screening" not in shown
