"""How a network is trained."""

from dataclasses import dataclass, replace
from math import inf

from matlens.errors import InputError, unknown


@dataclass(frozen=True)
class Training:
    """Settings of Adam and its batches.

    Attributes:
        epochs: Passes over the training rows.
        batch_size: Alloys in a batch, or rows if ``by_alloy`` is off.
        learning_rate: The rate, or its peak if ``one_cycle`` is on.
        one_cycle: Warm up over a fifth of the steps, then anneal.
        second_moment: Adam's beta 2.
        by_alloy: Batch the rows of one alloy together, so that they share a pass through the body.
        min_steps: Small tables get more epochs, until they have had this many batches.
    """

    epochs: int = 100
    batch_size: int = 128
    learning_rate: float = 0.01
    one_cycle: bool = True
    second_moment: float = 0.99
    by_alloy: bool = True
    min_steps: int = 1000

    def __post_init__(self) -> None:
        for name in ("epochs", "batch_size", "learning_rate"):
            if not 0 < getattr(self, name) < inf:
                raise InputError(f"{name} must be positive, not {getattr(self, name)}.")


RECIPES = {
    "fast": Training(),
    "paper": Training(2000, 64, 2e-4, one_cycle=False, second_moment=0.999, by_alloy=False, min_steps=0),
}


def training_of(recipe: str | Training, epochs: int | None = None) -> Training:
    """The settings of a named recipe, with exactly this many epochs if given.

    >>> training_of("paper").epochs, training_of("fast", epochs=5).min_steps
    (2000, 0)
    """
    if isinstance(recipe, str) and recipe not in RECIPES:
        raise unknown("recipe", recipe, RECIPES)
    training = RECIPES[recipe] if isinstance(recipe, str) else recipe
    return training if epochs is None else replace(training, epochs=epochs, min_steps=0)
