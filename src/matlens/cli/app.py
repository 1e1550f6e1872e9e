"""``matlens app``: the same jobs on a page in the browser."""

from pathlib import Path
from typing import Annotated

from matlens.cli.help import shown
from matlens.cli.options import Jobs, Memory
from matlens.cli.parameters import argument, option


@shown(main="--no-browser --port", groups={"Time and computing power": "--jobs --memory"}, example=["matlens app"])
def app(
    file: Annotated[Path | None, argument("FILE", "This is a table or a model file to begin with.")] = None,
    port: Annotated[
        int,
        option(
            "--port", "N", "Serve the page on this port of 127.0.0.1. By default a free one is taken.", min=0, max=65535
        ),
    ] = 0,
    no_browser: Annotated[bool, option("--no-browser", None, "Print the page's address without opening it.")] = False,
    jobs: Jobs = None,
    memory: Memory = None,
) -> None:
    """Work on a page in your browser, with no more typing here.

    Drop a spreadsheet on it, fit it, move sliders and download the next batch. It all runs on this computer, until
    you press Ctrl-C. It needs the extra matlens[app].
    """
    from matlens.app import app as serve

    serve(file, port=port, browser=not no_browser, jobs=jobs, memory=memory)
