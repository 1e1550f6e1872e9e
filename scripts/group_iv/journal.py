"""Results kept one JSON line at a time, so that an interrupted script goes on where it stopped."""

import json
from pathlib import Path
from typing import Any


def finished(path: Path) -> dict[str, dict[str, Any]]:
    lines = path.read_text().splitlines() if path.exists() else []
    return {entry["name"]: entry for entry in map(json.loads, lines)}


def record(path: Path, name: str, **values: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as stream:
        stream.write(json.dumps({"name": name, **values}) + "\n")
