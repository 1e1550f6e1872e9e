from matlens.app import settings
from matlens.cli import program


def test_every_control_is_an_option_of_its_command():
    """The commands that the page offers to copy are written with these names."""
    commands = program().commands
    controls = {
        "fit": (settings.SHEET, *settings.READING, *settings.FITTING),
        "suggest": (settings.SHEET, settings.ELEMENTS, *settings.SPACE, *settings.BATCH),
    }
    for name, own in controls.items():
        options = {flag for parameter in commands[name].params for flag in parameter.opts}
        assert {settings.flag(setting).split()[0] for setting in own} <= options
