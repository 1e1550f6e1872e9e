"""A trained network body, its file, and the seven that come with matlens."""

import json
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

import numpy as np

from matlens.arrays import Floats, State
from matlens.errors import InputError, unknown
from matlens.features.latent.layers import (
    Layers,
    architecture_of,
    latent_code,
    latent_size,
    network_input,
    weight_shapes,
)
from matlens.features.latent.orders import REPRESENTATIONS, Layout, layout_of

_FORMAT = "matlens encoder 1"
_CHUNK = 128


@dataclass(frozen=True, eq=False)
class Encoder:
    """Turns compositions into latent codes, with NumPy alone.

    Attributes:
        layout: How the fractions are presented, which also decides the architecture.
        layers: The trained weights.
        trained_on: The data that it learned from, in words.
    """

    layout: Layout
    layers: Layers
    trained_on: str = ""

    @property
    def size(self) -> int:
        """The length of a code."""
        return latent_size(self.layout)

    def encode(self, fractions: Floats) -> Floats:
        """Codes of shape (rows, size) from fractions of shape (rows, 103) by atomic number."""
        self.layout.check(fractions)
        codes = np.empty((len(fractions), self.size))
        for start in range(0, len(fractions), _CHUNK):
            # In double precision, a row's code does not depend on how BLAS groups it with other rows.
            cells = network_input(self.layout, fractions[start : start + _CHUNK]).astype(float)
            codes[start : start + _CHUNK] = latent_code(np, architecture_of(self.layout), self.layers, cells)
        return codes

    def to_state(self) -> State:
        """The content of an encoder file, whose layout is fixed."""
        return {
            "representation": self.layout.name,
            "cells": list(self.layout.cells),
            "trained_on": self.trained_on,
            "layers": self.layers,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The encoder again; damage raises ValueError."""
        name, cells = state["representation"], list(state["cells"])
        # A random order depends on a seed, so the stored cells say what it was.
        layout = Layout(name, layout_of(cells if name in ("random", "custom") else name).cells)
        if list(layout.cells) != cells:
            raise ValueError(f"The encoder's cells are not those of the {name} representation.")
        stored = zip(state["layers"], weight_shapes(layout), strict=True)
        return cls(layout, [checked_layer(layer, shape) for layer, shape in stored], str(state["trained_on"]))

    def to_json(self) -> str:
        """The content of an encoder file. Weights have the fewest digits that keep single precision."""
        state = {"format": _FORMAT, **self.to_state()}
        text = json.dumps(state, default=lambda a: a.astype(str).astype(float).tolist(), separators=(",", ":"))
        return text + "\n"


def checked_layer(layer: dict[str, Any], shape: tuple[int, int]) -> dict[str, Any]:
    """A stored layer as arrays, if it is finite and has these (outputs, inputs)."""
    weight, bias = (np.asarray(layer[part], np.float32) for part in ("weight", "bias"))
    if weight.shape != shape or bias.shape != (shape[0], 1) or not np.isfinite(weight + bias).all():
        raise ValueError(f"A layer of the network should hold {shape[0]} x {shape[1]} finite weights.")
    return {"bias": bias, "weight": weight}


def load_encoder(source: str | Path) -> Encoder:
    """A shipped encoder by the name of its representation, or a file written by ``matlens pretrain``."""
    if source in REPRESENTATIONS:
        content = (files("matlens.features.latent") / "encoders" / f"{source}.json").read_bytes()
    elif Path(source).is_file():
        content = Path(source).read_bytes()
    else:
        raise unknown("encoder or file", str(source), REPRESENTATIONS)
    try:
        state = json.loads(content)
        if state["format"] != _FORMAT:
            raise ValueError(f"Its format is {state['format']!r}, and this version reads {_FORMAT!r}.")
        return Encoder.from_state(state)
    except (ValueError, KeyError, TypeError) as error:
        cause = f"It has no entry {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(
            f"{source} is not a usable encoder file. {cause}. Make one with 'matlens pretrain'."
        ) from error
