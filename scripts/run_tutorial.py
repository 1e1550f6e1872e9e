"""Run the ``sh`` and ``python`` blocks of a page in order, in a scratch folder that holds a copy of examples/."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

blocks = re.findall(r"^```(sh|python)\n(.*?)^```", Path(sys.argv[1]).read_text("utf-8"), re.MULTILINE | re.DOTALL)
if not blocks:
    sys.exit(f"{sys.argv[1]} has nothing to run.")
environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
with tempfile.TemporaryDirectory() as folder:
    shutil.copytree(Path(__file__).parents[1] / "examples", Path(folder, "examples"))
    for language, code in blocks:
        print(code, flush=True)
        interpreter = ["sh", "-e"] if language == "sh" else [sys.executable]
        subprocess.run([*interpreter, "-c", code], cwd=folder, env=environment, check=True)
