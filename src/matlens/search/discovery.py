"""All that a search found, apart from the space in which it found it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from matlens.arrays import State
from matlens.expressions.expression import Expression
from matlens.expressions.formula import Formula
from matlens.expressions.variables import Variable
from matlens.search.classify.boundary import Boundary
from matlens.state import from_state, to_state

Fitted = TypeVar("Fitted", Formula, Boundary)


@dataclass(frozen=True)
class Discovery(Generic[Fitted]):
    """What a search found. Each descriptor appears as a tuple of formulas or boundaries, one for each task.

    Attributes:
        ranked: For each size, its descriptors, best first. If nothing varies, one size holds the mean alone.
        front: The descriptors that no other beats in both complexity and training error, simplest first.
        pool: The candidates from which the terms were chosen.
        pool_scores: What each of those was screened by: its absolute correlation or, for SISSO on classes,
            1/(1 + its rows in overlaps).
        n_terms: The size asked for, or chosen by validation.
        gains: For each size, whether it improves on the smaller ones by more than chance.
        n_candidates: The size of the space.
        notes: What a user should know about how the search went.
    """

    ranked: tuple[tuple[tuple[Fitted, ...], ...], ...]
    front: tuple[tuple[Fitted, ...], ...]
    pool: tuple[Expression, ...]
    pool_scores: tuple[float, ...]
    n_terms: int
    gains: tuple[bool, ...]
    n_candidates: int
    notes: tuple[str, ...]

    def to_state(self) -> State:
        """The pool, its variables and the targets stand once, for there may be thousands of formulas."""
        used = (*(own.target for own in self.ranked[0][0]), *(v for term in self.pool for v in term.variables))
        variables = {variable.name: variable for variable in used}
        places = {term: place for place, term in enumerate(self.pool)}

        def states(descriptors: Sequence[tuple[Fitted, ...]]) -> list[list[State]]:
            return [
                [own.to_state(variables, places) if isinstance(own, Formula) else own.to_state() for own in tasks]
                for tasks in descriptors
            ]

        return vars(self) | {
            "ranked": list(map(states, self.ranked)),
            "front": states(self.front),
            "variables": to_state(list(variables.values())),
            "pool": [term.to_state() for term in self.pool],
            "pool_scores": list(self.pool_scores),
            "gains": list(self.gains),
            "notes": list(self.notes),
        }

    @classmethod
    def from_state(cls, state: State) -> "Discovery[Any]":
        def descriptors(states: Sequence[Sequence[State]]) -> Any:
            return tuple(
                tuple(
                    Boundary.from_state(own) if "axes" in own else Formula.from_state(own, variables, pool)
                    for own in tasks
                )
                for tasks in states
            )

        variables: dict[str, Variable] = {own.name: own for own in from_state(state["variables"], list[Variable])}
        pool: tuple[Expression, ...] = tuple(Expression.from_state(term, variables) for term in state["pool"])
        found = cls(
            ranked=tuple(map(descriptors, state["ranked"])),
            front=descriptors(state["front"]),
            pool=pool,
            pool_scores=tuple(map(float, state["pool_scores"])),
            n_terms=int(state["n_terms"]),
            gains=tuple(map(bool, state["gains"])),
            n_candidates=int(state["n_candidates"]),
            notes=tuple(map(str, state["notes"])),
        )
        if not all(found.ranked) or not 1 <= found.n_terms <= len(found.ranked):
            raise ValueError("The list of formulas is damaged.")
        return found


def front_of(
    descriptors: Iterable[tuple[Any, ...]], error: Callable[[tuple[Any, ...]], float]
) -> tuple[tuple[Any, ...], ...]:
    """The descriptors that no other beats in both complexity and error, simplest first."""
    front: list[tuple[Any, ...]] = []
    least = 0.0
    for tasks, own in sorted(
        ((tasks, error(tasks)) for tasks in descriptors), key=lambda p: (p[0][0].complexity, p[1])
    ):
        if not front or own < least * (1 - 1e-9):
            front.append(tasks)
            least = own
    return tuple(front)
