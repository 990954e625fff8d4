"""Sharing items out evenly, so that every pair of annotators overlaps."""

from collections import Counter
from collections.abc import Collection, Mapping


class Assigner:
    """Gives each slot to whoever has the least work waiting, and among those to whoever has met the item's other
    annotators least. Agreement between two people can be measured only on items that both have seen."""

    def __init__(self, loads: Mapping[str, int], overlaps: Mapping[tuple[str, str], int]) -> None:
        self.loads = dict(loads)
        self.overlaps = Counter(overlaps)
        """Items in common, under both orders of each pair."""

    def assign(self, slots: int, seated: Collection[str] = (), barred: Collection[str] = ()) -> list[str]:
        """Up to `slots` people to join those who are `seated` at an item already."""
        table = list(seated)
        free = [person for person in self.loads if person not in seated and person not in barred]
        for _ in range(min(slots, len(free))):
            person = min(
                free, key=lambda one: (self.loads[one], sum(self.overlaps[one, other] ** 2 for other in table))
            )
            for other in table:
                self.overlaps.update([(person, other), (other, person)])
            self.loads[person] += 1
            free.remove(person)
            table.append(person)
        return table[len(seated) :]
