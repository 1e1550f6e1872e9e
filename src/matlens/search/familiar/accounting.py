"""Gathers the account of a search's chosen sum."""

from dataclasses import replace

import numpy as np

from matlens.arrays import Floats
from matlens.expressions.variables import Variable
from matlens.search.familiar.account import Account, Part, TermAccount
from matlens.search.familiar.factors import Factor, Term
from matlens.search.familiar.judge import Judge, Judged
from matlens.search.familiar.search import Found

# A quantity fits as well as another if minus twice the log-likelihood of left-out groups is no more than this worse.
_AS_GOOD = 2.0
_ALIKE, _TRIED, _AS_FAMILIAR = 0.8, 6, 3.0


def account_of(judge: Judge, found: Found, chosen: Judged) -> Account:
    """``judge`` must stand on all the rows, and ``chosen`` have its terms in the order shown."""
    design = judge.design(chosen.terms, chosen.fade)
    fits = [(weights, design[:, task.rows]) for weights, task in zip(judge.fit(chosen)[0], judge.tasks, strict=True)]
    spreads = np.array([np.abs(weights) * columns.std(axis=1) for weights, columns in fits]).T[1:]
    kinds = [{frozenset(factor.place for factor in term) for term in terms} for terms in found.resampled]
    rivals = _Rivals(found, chosen)
    terms = [
        TermAccount(
            tuple(_part(judge, factor, rivals.of(term, factor)) for factor in term),
            tuple(own.tolist()),
            float(np.mean([frozenset(factor.place for factor in term) in kind for kind in kinds])),
        )
        for term, own in zip(chosen.terms, spreads, strict=True)
    ]
    used = {
        judge.words[factor.place].variable.name: float(np.mean([any(factor.place in k for k in own) for own in kinds]))
        for term in chosen.terms
        for factor in term
    }
    far = [weights @ judge.design(chosen.terms, ())[:, judge.n_rows :] for weights, _ in fits]
    return Account(
        terms=tuple(terms),
        fade=_part(judge, chosen.fade[0], ()) if chosen.fade else None,
        used=used,
        n_resamples=len(kinds),
        cancellation=max(cancellation(*fit) for fit in fits),
        far_values=tuple((float(own.min()), float(own.max())) for own in far if len(own)),
    )


def cancellation(weights: Floats, columns: Floats) -> float:
    """The sum of the terms' standard deviations over that of their sum."""
    return float(np.abs(weights) @ columns.std(axis=1) / ((weights @ columns).std() + 1e-300))


def _part(judge: Judge, factor: Factor, rivals: tuple[Variable, ...]) -> Part:
    word = judge.words[factor.place]
    is_negative = bool(np.median(judge.columns([factor])[0, : judge.n_rows]) < 0)
    if word.term:
        return Part(replace(word.variable, description=str(word.term), latex=word.term.latex()), "own", 1.0)
    is_flag = bool(np.isin(judge.table.columns[factor.place], (0, 1)).all())
    return Part(word.variable, "flag" if is_flag else factor.shape, factor.size, rivals, is_negative)


class _Rivals:
    """The quantities outside a term that move with one of its factors and, put in its place, predict as well."""

    def __init__(self, found: Found, chosen: Judged) -> None:
        self.judge, self.chosen = found.pool.judge, chosen
        self.factors = [own[0] for own in found.pool.terms if len(own) == 1]
        self.places = np.array([own.place for own in self.factors])
        self.prices = np.array([word.price for word in self.judge.words])
        self.directions = self._directions(self.factors)

    def _directions(self, factors: list[Factor]) -> Floats:
        columns = self.judge.columns(factors)[:, : self.judge.n_rows]
        columns -= columns.mean(axis=1, keepdims=True)
        columns /= np.sqrt(np.einsum("ij,ij->i", columns, columns))[:, None] + 1e-300
        return columns

    def of(self, term: Term, factor: Factor) -> tuple[Variable, ...]:
        judge, chosen = self.judge, self.chosen
        if judge.words[factor.place].term:
            return ()
        likeness = np.abs(self.directions @ self._directions([factor])[0])
        likeness[self.prices[self.places] > self.prices[factor.place] + _AS_FAMILIAR] = 0
        likeness[np.isin(self.places, [own.place for own in term])] = 0
        others = [self.factors[i] for i in np.argsort(-likeness, kind="stable")[:_TRIED] if likeness[i] > _ALIKE]
        rest = [own for own in chosen.terms if own != term]
        changed = [[*rest, tuple(sorted(other if own == factor else own for own in term))] for other in others]
        own, *tried = judge.each(((terms, chosen.fade) for terms in (chosen.terms, *changed)), any_size=True)
        words = [
            judge.words[o.place] for o, new in zip(others, tried, strict=True) if new.misfit - own.misfit < _AS_GOOD
        ]
        return tuple(dict.fromkeys(word.variable for word in words if not word.term))[:2]
