"""All that a search found, apart from the space in which it found it."""

from collections.abc import Sequence
from dataclasses import dataclass

from matlens.arrays import State
from matlens.expressions.expression import Expression
from matlens.expressions.formula import Formula
from matlens.expressions.variables import Variable


@dataclass(frozen=True)
class Discovery:
    """What a search found. Each descriptor appears as a tuple of formulas, one for each task.

    Attributes:
        ranked: For each size, its descriptors, best first. If nothing varies, one size holds the mean alone.
        front: The descriptors that no other beats in both complexity and training error, simplest first.
        pool: The candidates from which the terms were chosen.
        pool_scores: The absolute correlation with which each of those was screened.
        n_terms: The size asked for, or chosen by validation.
        gains: For each size, whether it improves on the smaller ones by more than chance.
        n_candidates: The size of the space.
        notes: What a user should know about how the search went.
    """

    ranked: tuple[tuple[tuple[Formula, ...], ...], ...]
    front: tuple[tuple[Formula, ...], ...]
    pool: tuple[Expression, ...]
    pool_scores: tuple[float, ...]
    n_terms: int
    gains: tuple[bool, ...]
    n_candidates: int
    notes: tuple[str, ...]

    def to_state(self) -> State:
        variables = dict.fromkeys(variable for term in self.pool for variable in term.variables)
        return vars(self) | {
            "ranked": [[[formula.to_state() for formula in tasks] for tasks in size] for size in self.ranked],
            "front": [[formula.to_state() for formula in tasks] for tasks in self.front],
            "variables": [variable.to_state() for variable in variables],
            "pool": [term.to_state() for term in self.pool],
            "pool_scores": list(self.pool_scores),
            "gains": list(self.gains),
            "notes": list(self.notes),
        }

    @classmethod
    def from_state(cls, state: State) -> "Discovery":
        def descriptors(states: Sequence[Sequence[State]]) -> tuple[tuple[Formula, ...], ...]:
            return tuple(tuple(map(Formula.from_state, tasks)) for tasks in states)

        variables = {variable.name: variable for variable in map(Variable.from_state, state["variables"])}
        found = cls(
            ranked=tuple(map(descriptors, state["ranked"])),
            front=descriptors(state["front"]),
            pool=tuple(Expression.from_state(term, variables) for term in state["pool"]),
            pool_scores=tuple(map(float, state["pool_scores"])),
            n_terms=int(state["n_terms"]),
            gains=tuple(map(bool, state["gains"])),
            n_candidates=int(state["n_candidates"]),
            notes=tuple(map(str, state["notes"])),
        )
        if not all(found.ranked) or not 1 <= found.n_terms <= len(found.ranked):
            raise ValueError("The list of formulas is damaged.")
        return found
