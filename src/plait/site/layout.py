"""Each node's column in the lineage graph, and its order within that column, by Sugiyama's method."""

from bisect import bisect_right, insort
from collections.abc import Iterator, Sequence
from itertools import count
from random import Random

from plait.graph.dag import parents_first, reverse

Edges = Sequence[Sequence[int]]
Columns = list[list[int]]

# The page leads up to this many edges around the cards, and only then is it worth counting their crossings.
MOST_ROUTED_EDGES = 600
SWEEPS = 6
STARTS = 16  # Fewer for a larger graph, so that together they cost about as much as one at the limit above.


def lay_out(parents: Edges) -> list[list[int]]:
    """For nodes numbered from 0: its column, its order there, and that of its long edges in each column they cross."""
    children = list(reverse(dict(enumerate(parents))).values())
    ranks = _ranks(parents, children)
    is_routed = sum(map(len, parents)) <= MOST_ROUTED_EDGES
    while is_routed and _shorten_edges(ranks, parents, children):
        pass
    places: list[list[int]] = [[] for _ in parents]
    orders = count()
    for members in sorted(_connected_parts(parents, children), key=len, reverse=True):
        part = _Part(members, parents, ranks, is_routed)
        for at, column in enumerate(part.untangled() if is_routed else part.swept()):
            for item in column:
                place = places[part.owners[item]]
                place += [next(orders)] if place else [at, next(orders)]
    return places


def _ranks(parents: Edges, children: Edges) -> list[int]:
    """As far left as its parents allow, and then to the right where that shortens more edges than it lengthens."""
    ranks, order = [0] * len(parents), parents_first(dict(enumerate(parents)), dict(enumerate(children)))
    for node in order:
        ranks[node] = max((ranks[parent] + 1 for parent in parents[node]), default=0)
    for node in reversed(order):
        if children[node] and len(children[node]) >= len(parents[node]):
            ranks[node] = min(ranks[child] for child in children[node]) - 1
    return ranks


def _shorten_edges(ranks: list[int], parents: Edges, children: Edges) -> bool:
    """Move each node a column, with what it pushes and what hangs on it alone, if that shortens the edges in sum."""
    has_moved = False
    for step, ahead, behind in ((1, children, parents), (-1, parents, children)):
        for start in range(len(ranks)):
            group, pending = {start}, [start]
            for node in pending:
                pushed = {other for other in ahead[node] if ranks[other] == ranks[node] + step}
                pulled = {other for other in behind[node] if len(ahead[other]) == 1 and len(behind[other]) < 2}
                pending += (pushed | pulled) - group
                group |= pushed | pulled
            if sum([len(ahead[node]) - len(behind[node]) for node in group]) > 0:
                has_moved = True
                for node in group:
                    ranks[node] += step
    return has_moved


def _connected_parts(parents: Edges, children: Edges) -> Iterator[list[int]]:
    """Each in the order of a walk in depth, which already draws a tree without crossings."""
    seen: set[int] = set()
    for start in range(len(parents)):
        members, pending = [], [start]
        while pending:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                members.append(node)
                pending += (*reversed(children[node]), *reversed(parents[node]))
        if members:
            yield members


class _Part:
    """Connected nodes, numbered from 0 again. After them come the points where long edges cross a column."""

    def __init__(self, members: list[int], parents: Edges, ranks: list[int], is_routed: bool) -> None:
        numbers = {node: at for at, node in enumerate(members)}
        lowest = min(ranks[node] for node in members)
        self.columns: Columns = [[] for _ in range(max(ranks[node] for node in members) - lowest + 1)]
        self.left: list[list[int]] = [[] for _ in members]
        self.owners = list(members)  # For a point, the node that its edges start from.
        lanes: dict[tuple[int, int], int] = {}  # The long edges of one node share their way.
        for item, node in enumerate(members):
            self.columns[ranks[node] - lowest].append(item)
            for parent in parents[node]:
                before = numbers[parent]
                for rank in range(ranks[parent] + 1, ranks[node]) if is_routed else ():
                    if (parent, rank) not in lanes:
                        lanes[parent, rank] = len(self.left)
                        self.columns[rank - lowest].append(len(self.left))
                        self.left.append([before])
                        self.owners.append(parent)
                    before = lanes[parent, rank]
                self.left[item].append(before)
        self.right: list[list[int]] = [[] for _ in self.left]
        for item, found in enumerate(self.left):
            for before in found:
                self.right[before].append(item)
        self.heights = [0.0] * len(self.left)
        for column in self.columns:
            self._place(column)

    def swept(self) -> Columns:
        for sweep in range(SWEEPS):
            self._sweep(sweep)
        return self.columns

    def untangled(self) -> Columns:
        """The order with the fewest crossings that any sweep from any start has reached."""
        best, fewest = [list(column) for column in self.columns], self._crossings()
        shuffle = Random(0).shuffle
        for _ in range(min(STARTS, 1 + 2 * MOST_ROUTED_EDGES // len(self.left))):
            for sweep in range(SWEEPS):
                if not fewest:
                    return best
                self._sweep(sweep)
                for column in self.columns if sweep >= SWEEPS // 2 else ():
                    self._swap_neighbours(column)
                if (crossings := self._crossings()) < fewest:
                    best, fewest = [list(column) for column in self.columns], crossings
            for column in self.columns:
                shuffle(column)
                self._place(column)
        return best

    def _place(self, column: list[int]) -> None:
        for at, item in enumerate(column):
            self.heights[item] = (at + 0.5) / len(column)

    def _sweep(self, number: int) -> None:
        """Sort each column by the mean height of its neighbours on one side, from the left and the right in turn."""
        heights, side = self.heights, self.right if number % 2 else self.left
        for column in reversed(self.columns) if number % 2 else self.columns:
            for item in column:
                if found := side[item]:
                    heights[item] = sum([heights[other] for other in found]) / len(found)
            column.sort(key=heights.__getitem__)
            self._place(column)

    def _swap_neighbours(self, column: list[int]) -> None:
        """Each item rises for as long as that adds no crossing."""
        ends = {
            item: [[self.heights[other] for other in side[item]] for side in (self.left, self.right)] for item in column
        }

        def gain(upper: int, lower: int) -> int:
            sides = zip(ends[upper], ends[lower], strict=True)
            return sum([(a > b) - (a < b) for above, below in sides for a in above for b in below])

        for at in range(1, len(column)):
            while at and gain(column[at - 1], column[at]) >= 0:
                column[at - 1], column[at] = column[at], column[at - 1]
                at -= 1
        self._place(column)

    def _crossings(self) -> int:
        crossings = 0
        for column in self.columns:
            reached: list[float] = []
            for item in column:
                for height in sorted([self.heights[other] for other in self.right[item]]):
                    crossings += len(reached) - bisect_right(reached, height)
                    insort(reached, height)
        return crossings
