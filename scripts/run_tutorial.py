"""Run the ``sh`` and ``python`` blocks of each page in order, in a scratch folder that holds a copy of examples/."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from itertools import groupby
from pathlib import Path

# The README's two installing commands need the whole repository, so .ci/run runs them itself.
BLOCK = re.compile(r"^```(sh|python)\n(?!python3 -m venv)(.*?)^```", re.MULTILINE | re.DOTALL)

environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
for page in sys.argv[1:]:
    blocks = BLOCK.findall(Path(page).read_text("utf-8"))
    if not blocks:
        sys.exit(f"{page} has nothing to run.")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(Path(__file__).parents[1] / "examples", Path(folder, "examples"))
        for language, run in groupby(blocks, key=lambda block: block[0]):  # Python blocks in a row share their names
            code = "\n".join(text for _, text in run)
            print(code, flush=True)
            interpreter = ["sh", "-e"] if language == "sh" else [sys.executable]
            subprocess.run([*interpreter, "-c", code], cwd=folder, env=environment, check=True)
