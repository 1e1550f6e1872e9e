"""The elements that matlens knows, hydrogen to lawrencium, and compositions as rows of a matrix."""

from collections.abc import Iterable, Mapping
from itertools import chain

import numpy as np

from matlens.arrays import Floats

_PERIODS = (
    "H He",
    "Li Be B C N O F Ne",
    "Na Mg Al Si P S Cl Ar",
    "K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr",
    "Rb Sr Y Zr Nb Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe",
    "Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu Hf Ta W Re Os Ir Pt Au Hg Tl Pb Bi Po At Rn",
    "Fr Ra Ac Th Pa U Np Pu Am Cm Bk Cf Es Fm Md No Lr",
)
SYMBOLS = tuple(symbol for period in _PERIODS for symbol in period.split())
ATOMIC_NUMBERS = {symbol: z for z, symbol in enumerate(SYMBOLS, start=1)}


def atomic_masses() -> Floats:
    """Standard atomic weights in u, indexed by Z - 1.

    >>> float(atomic_masses()[ATOMIC_NUMBERS["Fe"] - 1])
    55.845
    """
    from ase.data import atomic_masses_iupac2016

    return np.array(atomic_masses_iupac2016[1 : len(SYMBOLS) + 1], dtype=float)


def fraction_matrix(compositions: Iterable[Mapping[str, float]]) -> Floats:
    """Atomic fractions with a row per composition and a column per element, indexed by Z - 1.

    >>> fraction_matrix([{"H": 0.25, "Li": 0.75}])[0, :4].tolist()
    [0.25, 0.0, 0.75, 0.0]
    """
    compositions = list(compositions)
    fractions = np.zeros((len(compositions), len(SYMBOLS)))
    rows = np.repeat(np.arange(len(compositions)), list(map(len, compositions)))
    numbers = np.fromiter(map(ATOMIC_NUMBERS.__getitem__, chain.from_iterable(compositions)), dtype=int)
    fractions[rows, numbers - 1] = [share for composition in compositions for share in composition.values()]
    return fractions
