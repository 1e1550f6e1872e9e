import pytest

from matlens.cli import main

TABLE = """formula,[bold]HV[/bold],T (K)
CoCrNi,168 ± 5,300
CoCrNi,178,300
(CoCrFeNi)0.9(WC)0.1,400,300
FeNi,>50,300
"""


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as caught:
        main(["check", *map(str, arguments)])
    return caught.value.code, *capsys.readouterr()


def test_check_shows_roles_judgements_noise_and_rare_elements(tmp_path, capsys):
    (path := tmp_path / "t.csv").write_text(TABLE, encoding="utf-8")
    status, out, _ = run(capsys, path, "--target", "[bold]HV[/bold]", "--condition", "T")
    assert status == 0
    for expected in ("4 of 4 rows used", "[bold]HV[/bold]", "is a bound", "Ni22.5W5C5", "7.07", "Too rare"):
        assert expected in out
    assert list(tmp_path.iterdir()) == [path]


def test_check_shows_the_audit_and_fails_on_unreadable_rows(tmp_path, capsys):
    (path := tmp_path / "t.csv").write_text(TABLE + "SS316,200,300\n", encoding="utf-8")
    status, out, err = run(capsys, path)
    assert (status, "4 of 5 rows used" in out, "row 5 (line 6)" in err) == (2, True, True)
    assert (out + err).count("'SS316': ") == 1
    status, out, _ = run(capsys, path, "--skip-unreadable")
    assert (status, out.count("'SS316': ")) == (0, 1)


def test_check_names_a_suspect_value_and_takes_groups(tmp_path, capsys):
    lines = [f"{x},{x // 3},{(300 + 7 * x + x * x % 5) * (100 if x == 20 else 1)}" for x in range(40)]
    (path := tmp_path / "t.csv").write_text("\n".join(["load (N),oven,HV", *lines]), encoding="utf-8")
    status, out, _ = run(capsys, path, "--target", "HV", "--group", "oven")
    assert status == 0
    assert "Row 21 is left out" in out
    assert "same 'oven' are held out together" in out
