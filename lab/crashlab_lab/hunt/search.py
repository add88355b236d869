"""Choosing the next case: each market calm, each hazard alone, then what made the agent differ."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations, count
from random import Random

from pydantic.alias_generators import to_camel

from crashlab_host.hunting import HAZARDS, AnyOf, Dice, Ground
from crashlab_lab.hunt.case import Dial, HuntCase, dials_of
from crashlab_lab.hunt.trying import Tried

_MAX_HAZARDS = 3
_MAX_MISSES = 200
"""Draws in a row that give nothing new, after which there is taken to be nothing left."""
_HARMLESS_SHARE = 0.25
_PAIRED_SHARE = 0.6


class Search:
    def __init__(self, grounds: Sequence[Ground], seed: int) -> None:
        self._grounds = list(grounds)
        self._random = Random(seed)
        self._draws = count()
        self._seed = seed
        self._made: set[tuple[str, str]] = set()
        self._behaviours: set[tuple[object, ...]] = set()
        self._calm: dict[Ground, tuple[object, ...]] = {}
        self._novel: list[HuntCase] = []
        self._survived: dict[str, HuntCase] = {}
        """For each hazard that changed what the agent did and let it trade, a case of it alone."""
        self._paired: set[frozenset[str]] = set()
        self._failing: list[HuntCase] = []

    def calm_cases(self) -> list[HuntCase]:
        return [HuntCase(ground, {}) for ground in self._grounds]

    def learn(self, tried: Tried) -> None:
        case = tried.case
        if not case.hazards:
            self._calm[case.ground] = tried.behaviour
            if tried.cause or not tried.run:  # Every case there would end the same way.
                self._grounds.remove(case.ground)
        if tried.cause or not tried.run:
            return
        if tried.behaviour not in self._behaviours:
            self._behaviours.add(tried.behaviour)
            self._novel.append(case)
        if len(case.hazards) == 1 and tried.ordered and tried.behaviour != self._calm[case.ground]:
            self._survived.setdefault(next(iter(case.hazards)), case)

    def avoid(self, failing: HuntCase) -> None:
        """A case with these hazards among its own would only show the same failure again."""
        self._failing.append(failing)

    def cases(self) -> Iterator[HuntCase]:
        """Each is drawn when it is asked for, so it uses all that has been learned by then."""
        yield from filter(self._is_new, self._singles())
        misses = 0
        while self._grounds and misses < _MAX_MISSES:
            case = (self._random.random() < _PAIRED_SHARE and self._pair()) or self._mutant()
            misses = 0 if (is_new := self._is_new(case)) else misses + 1
            if is_new:
                yield case

    def _is_new(self, case: HuntCase) -> bool:
        names = case.hazards.keys()
        repeats = (f for f in self._failing if f.hazards and f.hazards.keys() <= names)
        if (
            not names
            or case.identity in self._made
            or any(f.ground is case.ground for f in repeats)
        ):
            return False
        self._made.add(case.identity)
        return case.is_fair

    def _singles(self) -> Iterator[HuntCase]:
        """Just past its limit, where a loose agent fails. Then at its written size, elsewhere."""
        for name, fitting in self._hazards_in_turn():
            for ground in [each for each in fitting if name in each.known] or fitting[:1]:
                yield self._mildest(HuntCase(ground, {name: ground.hazards[name]}))
        for name, fitting in self._hazards_in_turn():
            # An agent sends each kind of order by other code, and any of it may mishandle a fault.
            by_kind: dict[str | None, list[Ground]] = {}
            for ground in fitting:
                kind = None if HAZARDS[name].changes_opening() else ground.task_kind
                by_kind.setdefault(kind, []).append(ground)
            for ground in map(self._random.choice, by_kind.values()):
                yield HuntCase(ground, {name: ground.hazards[name]})

    def _hazards_in_turn(self) -> Iterator[tuple[str, list[Ground]]]:
        """Each with the grounds that it fits."""
        for name in self._random.sample(list(HAZARDS), len(HAZARDS)):
            yield name, [ground for ground in self._grounds if name in ground.hazards]

    def _mildest(self, case: HuntCase) -> HuntCase:
        for dial in case.dials():
            case = case.turned(
                dial, dial.range.value_of(Fraction(dial.range.mild), case.value(dial))
            )
            if not case.is_fair:
                break
        return case

    def _pair(self) -> HuntCase | None:
        """Two hazards that the agent got through alone, and has not yet met together."""
        pairs = [p for p in combinations(self._survived, 2) if frozenset(p) not in self._paired]
        if not pairs:
            return None
        first, second = self._random.choice(pairs)
        self._paired.add(frozenset((first, second)))
        for name, other in ((first, second), (second, first)):
            case = self._survived[name]
            if other in case.ground.hazards:
                return case.with_hazard(other, case.ground.hazards[other])
        return None

    def _mutant(self) -> HuntCase:
        parents = [case for case in self._novel if case.ground in self._grounds]
        case = self._random.choice([*parents, HuntCase(self._random.choice(self._grounds), {})])
        if len(case.hazards) >= _MAX_HAZARDS:
            case = case.without(self._random.choice(list(case.hazards)))
        if not case.ground.hazards:
            return case
        name = self._random.choice([*case.ground.hazards, *case.hazards])
        settings = dict(case.ground.hazards[name])
        for field, choice in HAZARDS[name].declared(AnyOf).items():
            settings[to_camel(field)] = self._random.choice(choice.values)
        case = case.with_hazard(name, settings)
        for dial in dials_of(name):
            case = case.turned(dial, self._size(dial))
        return case

    def _size(self, dial: Dial) -> Fraction:
        sized, dice, label = dial.range, Dice(self._seed + 1), str(next(self._draws))
        side = self._random.choice((Fraction(sized.mild), 1 / Fraction(sized.mild)))
        like = side if sized.is_ratio else sized.mild
        if sized.harmless is not None and self._random.random() < _HARMLESS_SHARE:
            return sized.harmless_like(like, dice, label)
        return sized.harmful(like, dice, label)
