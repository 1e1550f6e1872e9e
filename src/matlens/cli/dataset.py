"""``matlens dataset``: an example or a public data set, as files."""

from pathlib import Path
from typing import Annotated

from matlens.cli.help import shown
from matlens.cli.onward import Next, unused
from matlens.cli.options import Overwrite
from matlens.cli.parameters import argument, option
from matlens.errors import InputError

_Name = Annotated[str | None, argument("NAME", "This is the data set, such as alloys. Leave it out for the list.")]
_Folder = Annotated[Path, option("--out", "FOLDER", "Write the files to this folder. The default is the current one.")]


@shown(main="--out --overwrite", example=["matlens dataset alloys"])
def dataset(name: _Name = None, out: _Folder = Path(), overwrite: Overwrite = False) -> Next:
    """Get an example table, or a public data set, to practise on.

    It comes with a description of its columns, and whom to cite. The public sets are downloaded on first use.
    """
    from matlens.datasets.catalogue import NAMES, describe
    from matlens.jobs.dataset import dataset

    if name is None and (out != Path() or overwrite):
        raise InputError(f"Name the data set to write: {', '.join(NAMES)}.")
    if name is None:
        for known in NAMES:
            print(f"{known:16}{describe(known).splitlines()[0].removeprefix('# ')}")
        apart = ["--out", unused(Path("example"))] if any(Path().glob("alloys.*")) else []
        return Next({"to get the example table": ["dataset", "alloys", *apart]}, aside=True)
    files = dataset(name, out, overwrite)
    print(*files, sep="\n")
    return Next({"to see what it holds": ["check", files[0]]}, aside=True)
