"""The user's own names for groups, panels and axes."""

from collections import Counter
from collections.abc import Iterable, Sequence

from fun.errors import UserError

JOINT = ", "  # between the words of a name, as in `fun, lr=0.5`


def _key(name: str) -> str:
    return "".join(name.split()).lower()


class Labels:
    """Each of `typed` is `name:label`. A name is one that the report would show, or one word of it."""

    def __init__(self, typed: Sequence[str], names: Iterable[str]) -> None:
        names = list(dict.fromkeys(names))
        known = {_key(part) for name in names for part in (name, *name.split(JOINT))}
        self._labels = {}
        for pair in typed:
            # Either side may have a colon of its own, as the env mine:Maze-v0 does.
            cuts = [place for place, letter in enumerate(pair) if letter == ":" and _key(pair[:place]) in known]
            if not cuts:
                raise UserError(
                    f"labels has {pair!r}, which is not name:label for one of these names: {'; '.join(names)}. "
                    """Quote a pair that has a comma or an equals sign, as in 'labels=["fun, lr=0.5:Fast"]'."""
                )
            self._labels[_key(pair[: cuts[-1]])] = pair[cuts[-1] + 1 :].strip()

    def of(self, name: str) -> str:
        if _key(name) in self._labels:
            return self._labels[_key(name)]
        return JOINT.join(filter(None, (self._labels.get(_key(word), word) for word in name.split(JOINT))))

    def ordered(self, names: Iterable[str]) -> list[str]:
        """In the order in which they were labelled, then the rest. Refuses labels that two names would share."""
        places = {key: place for place, key in enumerate(self._labels)}

        def rank(name: str) -> int:
            keys = map(_key, (name, *name.split(JOINT)))
            return next((places[key] for key in keys if key in places), len(places))

        names = sorted(names, key=rank)
        for label, count in Counter(map(self.of, names)).items():
            if count > 1 and self._labels:
                alike = " and ".join(name for name in names if self.of(name) == label)
                raise UserError(
                    f"labels would call both {alike} {label!r}. Name them apart, or join runs with group_by."
                )
        return names
