"""Gradient descent with JAX and Optax. Only training imports this module."""

import logging
from collections.abc import Iterator
from functools import partial
from math import ceil
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from matlens.arrays import Floats, Ints
from matlens.features.latent.layers import Layers, architecture_of, latent_code, network_input
from matlens.features.latent.orders import Layout
from matlens.models.neural_settings import Training
from matlens.runtime import current

# Steps run in blocks of one shape, so that a single compilation serves every fold and table size.
_BLOCK = 25
_INPUTS_AT_ONCE = 32  # for the same reason, a dense layer takes elements in multiples of this

_log = logging.getLogger(__name__)


class _Alloys(NamedTuple):
    """Rows grouped by alloy. Beside ``cells``, shapes start (alloys, slots); a spare slot has no weight."""

    cells: Any
    conditions: Any
    target: Any
    weights: Any


def train(
    layers: Layers,
    layout: Layout,
    rows: tuple[Floats, Floats, Floats, Floats],
    classify: bool,
    training: Training,
    generator: np.random.Generator,
) -> Layers:
    """The layers, body first and head last, after training on (fractions, conditions, target, weights).

    A time limit or an interrupt ends the training early.
    """
    alloys = _group(layout, *rows, by_alloy=training.by_alloy)
    inputs = _inputs_in_use(layout, alloys.cells)
    first, *others = layers
    alloys = alloys._replace(cells=np.ascontiguousarray(alloys.cells[:, inputs]))
    layers = [first | {"weight": first["weight"][:, inputs]}, *others]
    n_steps = max(ceil(training.epochs * len(alloys.cells) / training.batch_size), training.min_steps)
    rates = _rates(training, n_steps)
    batches = _shuffled(len(alloys.cells), _BLOCK * training.batch_size, generator)
    state = (layers, _adam(training.second_moment).init(layers))
    for block_rates in current().track(list(rates), label=f"Training on the {layout.name} representation"):
        if current().should_stop():
            _log.warning("A network's training was cut short, so it is not fully trained.")
            break
        chosen = next(batches).reshape(_BLOCK, -1)
        block = _Alloys(*(part.take(chosen, axis=0) for part in alloys))
        state = _descend(state, block, block_rates, architecture_of(layout), classify, training.second_moment)
        jax.block_until_ready(state)
    trained: Layers = jax.tree.map(np.asarray, state[0])
    weight = first["weight"].copy()
    weight[:, inputs] = trained[0]["weight"]
    return [trained[0] | {"weight": weight}, *trained[1:]]


def _inputs_in_use(layout: Layout, cells: Floats) -> Ints | slice:
    """In a dense layer, an element that no alloy holds adds nothing, and its weights never move. Most are left out."""
    if architecture_of(layout) != "dnn":
        return slice(None)
    used = cells.any(axis=0)
    return np.sort(np.argsort(~used, kind="stable")[: _INPUTS_AT_ONCE * ceil(used.sum() / _INPUTS_AT_ONCE)])


def _group(
    layout: Layout, fractions: Floats, conditions: Floats, target: Floats, weights: Floats, *, by_alloy: bool
) -> _Alloys:
    """Pack rows into as many slots as the average alloy needs; an alloy with more rows appears again."""
    alloy = np.arange(len(fractions))
    if by_alloy:
        alloy = np.unique(fractions.astype(np.float32), axis=0, return_inverse=True)[1]
    n_slots = round(len(alloy) / (alloy.max() + 1))
    order = np.argsort(alloy, kind="stable")
    slot = (np.arange(len(alloy)) - np.searchsorted(alloy[order], alloy[order])) % n_slots
    group = np.cumsum(slot == 0) - 1

    def packed(values: Floats) -> Floats:
        slots = np.zeros((group[-1] + 1, n_slots, *values.shape[1:]), np.float32)
        slots[group, slot] = values[order]
        return slots

    cells = network_input(layout, fractions[order[slot == 0]])
    return _Alloys(cells, packed(conditions), packed(target), packed(weights * len(cells) / weights.sum()))


def _rates(training: Training, n_steps: int) -> Floats:
    """The learning rate of each step, one block to a row. Steps that only fill the last block get 0."""
    steps = np.arange(ceil(n_steps / _BLOCK) * _BLOCK)
    shape = np.ones(len(steps))
    if training.one_cycle:
        angle = np.interp(steps + 0.5, [0, 0.2 * n_steps, n_steps], [0.2, np.pi / 2, np.pi])
        shape = np.sin(angle) ** 2
    return (training.learning_rate * shape * (steps < n_steps)).astype(np.float32).reshape(-1, _BLOCK)


def _shuffled(n_alloys: int, count: int, generator: np.random.Generator) -> Iterator[Ints]:
    """One shuffled epoch after another, ``count`` alloys at a time."""
    waiting = np.empty(0, int)
    while True:
        epochs = np.tile(np.arange(n_alloys), (ceil((count - len(waiting)) / n_alloys), 1))
        chosen, waiting = np.split(np.append(waiting, generator.permuted(epochs, axis=1)), [count])
        yield chosen


def _adam(second_moment: float) -> Any:
    return optax.flatten(optax.scale_by_adam(b2=second_moment))


def _loss(layers: Layers, batch: _Alloys, architecture: str, classify: bool) -> Any:
    *body, head = layers
    code = latent_code(jnp, architecture, body, batch.cells)
    on_code, on_conditions = jnp.split(head["weight"].T, [code.shape[1]])
    outputs = (code @ on_code)[:, None] + batch.conditions @ on_conditions + head["bias"].T
    if not classify:
        losses = optax.l2_loss(outputs[..., 0], batch.target)
    elif outputs.shape[-1] == 1:
        losses = optax.sigmoid_binary_cross_entropy(outputs[..., 0], batch.target)
    else:
        losses = optax.softmax_cross_entropy_with_integer_labels(outputs, batch.target.astype(int))
    return (losses * batch.weights).sum() / len(code)


@partial(jax.jit, static_argnums=(3, 4, 5))
def _descend(state: Any, block: _Alloys, rates: Any, architecture: str, classify: bool, second_moment: float) -> Any:
    def step(state: Any, work: Any) -> tuple[Any, None]:
        (layers, moments), (batch, rate) = state, work
        gradient = jax.grad(_loss)(layers, batch, architecture, classify)
        direction, moments = _adam(second_moment).update(gradient, moments)
        return (jax.tree.map(lambda value, way: value - rate * way, layers, direction), moments), None

    return jax.lax.scan(step, state, (block, rates))[0]
