"""The rules that every command's help keeps. A new command or option is held to them unasked."""

import inspect
import re
import shlex
from collections import defaultdict

import pytest

import matlens
from matlens.cli import main, program
from matlens.cli.help import MAIN, OTHER
from matlens.cli.onward import Next

ROOT = program()


def leaves(group, words=()):
    for name, own in group.commands.items():
        yield from leaves(own, (*words, name)) if hasattr(own, "commands") else [(" ".join([*words, name]), own)]


COMMANDS = dict(leaves(ROOT))
every_command = pytest.mark.parametrize("name", COMMANDS)
# The words that the first release's documents gave two meanings. No word may join them.
TWO_MEANINGS = {
    "--task": {"KIND", "NAME"},
    "--rank": {"N", "ORDER"},
    "--components": {"N|SHARE", "N|MIN-MAX"},
}
# One meaning, in the form that suits the command.
TWO_FORMS = {"--out": {"FILE", "FOLDER"}, "--condition": {"COLUMN", "COLUMN=VALUE"}}
QUICK = ("dataset", "check", "features", "explain", "predict", "screen", "suggest")
NO_SENTENCE = re.compile(r"(An?|The|Such|Default|Whether|How|What|Where|Which|Your|Only|Repeats)\b")


def screen(capsys, monkeypatch, *words):
    monkeypatch.setenv("COLUMNS", "80")
    with pytest.raises(SystemExit) as stop:
        main(list(words))
    return stop.value.code, "".join(capsys.readouterr())


def parse(line):
    """Raises if the real parser refuses the line."""
    first, *words = shlex.split(line)
    command = ROOT
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    assert first == "matlens"
    return command.make_context("matlens", words).params


@pytest.mark.parametrize("name", ["", "study", *COMMANDS])
def test_a_screen_is_plain_fits_80_columns_and_ends_with_an_example_that_parses(name, capsys, monkeypatch):
    status, text = screen(capsys, monkeypatch, *name.split(), "--help")
    assert status == 0
    assert max(map(len, text.splitlines())) < 80
    assert not re.search(r"<[a-z]+>|\[(default|required|x[<>])|[{}│\x1b]|\bNone\b", text)
    title, *example = text.rstrip().rpartition("\n\n")[2].splitlines()
    assert title.startswith("Example")
    assert example[-1].startswith(f"  matlens {name}".rstrip())
    for line in example:
        parse(line)


def test_the_examples_work_in_an_empty_folder(capsys, monkeypatch, tmp_path):
    """A fit is made quick, and of the other long commands only the reading of the data is run."""
    monkeypatch.chdir(tmp_path)
    for line in dict.fromkeys(line for command in COMMANDS.values() for line in command.layout.example):
        words, given = shlex.split(line)[1:], parse(line)
        if words[0] == "fit" and not given["models"]:
            words += ["--model", "forest", "--n-folds", "2"]
        elif words[0] not in QUICK and "data" in given:
            words = ["check", *words[words.index(str(given["data"])) :][:3]]
        elif words[0] not in QUICK:
            continue
        status, text = screen(capsys, monkeypatch, *words)
        assert status == 0, text
        assert "\nNext, " in text


def test_the_first_screen_lists_every_command_once_under_what_it_is_for(capsys, monkeypatch):
    text = screen(capsys, monkeypatch, "-h")[1]
    assert re.findall(r"^  ([a-z-]+)  +[A-Z]", text, re.MULTILINE) == list(ROOT.commands)
    assert text.index("Get started:") < text.index("  check ") < text.index("  fit ") < text.index("  sisso ")


@every_command
def test_a_few_main_options_lead_and_the_rest_have_headings(name):
    headings = [own.heading for own in COMMANDS[name].options]
    assert headings[0] == MAIN
    assert headings.count(MAIN) <= 8
    assert headings.count(OTHER) <= 3
    assert all(own.heading == MAIN for own in COMMANDS[name].options if own.required)


@every_command
def test_every_value_has_a_readable_name_and_every_help_is_whole_sentences(name):
    command = COMMANDS[name]
    for own in (own for own in command.params if not own.hidden):
        if not getattr(own, "is_flag", False):
            assert re.fullmatch(r"N|A,B,C|[A-Z]{4,}(\.\.\.|=[A-Z]+)?|JOB|N\|[A-Z-]+|[a-z]+\|[a-z]+", own.metavar), (
                own.opts
            )
        assert re.fullmatch(r"[A-Z].*\.", own.help), own.opts
        assert not NO_SENTENCE.match(own.help), f"{own.opts}: begin with what the option does"
        for sentence in re.split(r"(?<=\.) (?=[A-Z])", own.help):
            assert len(sentence.split()) >= 3 and "Default:" not in sentence, own.opts
    assert re.fullmatch(r"[A-Z].{20,90}\.", command.help.partition("\n\n")[0])


def test_one_word_has_one_meaning():
    values, words = defaultdict(set), defaultdict(set)
    for own in (own for command in COMMANDS.values() for own in command.options):
        values[own.opts[0]].add(own.metavar)
        words[own.help].add(own.opts[0])
    assert {word: own for word, own in values.items() if len(own) > 1} == TWO_MEANINGS | TWO_FORMS
    assert not [own for own in words.values() if len(own) > 1]


def test_a_help_names_only_options_that_its_command_has():
    for name, command in COMMANDS.items():
        named = set(re.findall(r"--[a-z-]+", " ".join([command.help, *(own.help or "" for own in command.params)])))
        assert named <= {word for own in command.options for word in (*own.opts, *own.secondary_opts)}, name


@every_command
def test_a_command_ends_with_its_next_step(name):
    if name != "app":  # it runs until it is interrupted
        assert inspect.signature(inspect.unwrap(COMMANDS[name].callback)).return_annotation is Next


@pytest.mark.parametrize("name", ROOT.commands)
def test_a_command_has_a_python_call_of_its_name(name):
    call = getattr(matlens, name.replace("-", "_"))
    assert name.replace("-", "_") in matlens.__all__
    assert inspect.isfunction(inspect.unwrap(call)) and inspect.unwrap(call).__doc__


def test_a_command_alone_shows_only_its_main_options(capsys, monkeypatch):
    status, text = screen(capsys, monkeypatch, "fit")
    assert (status, "--target COLUMN" in text, "--max-terms" in text) == (2, True, False)
    assert '"matlens fit --help"' in text and len(text.splitlines()) < 36
