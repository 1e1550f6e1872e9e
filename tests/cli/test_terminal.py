import pytest
from rich.console import Console

from matlens.cli.terminal import show_table

ALLOY = "Al12.5Co12.5Cr12.5Cu12.5Fe12.5Mn12.5Mo12.5Nb12.5"


@pytest.mark.parametrize("width", [30, 80, 200])
def test_a_table_fits_the_terminal_as_far_as_it_can_without_breaking_a_word(width, capsys, monkeypatch):
    monkeypatch.setattr("matlens.cli.terminal.console", Console(width=width))
    show_table(["", "prediction", "90%"], [[f" 1 {ALLOY} as cast at 300 K", "1230", "1100 to 1350"]])
    out = capsys.readouterr().out
    assert f" 1 {ALLOY}" in out
    assert {"prediction", "1230", "1100", "1350", "cast"} <= set(out.split())
    assert max(map(len, out.splitlines())) <= max(width, 72)
