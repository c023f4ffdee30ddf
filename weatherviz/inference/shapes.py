"""What a back end compiles for each input shape."""

import threading
from collections.abc import Callable


class Shapes[Compiled]:
    """Compiles each shape once, without holding up callers of other shapes. Past `limit`, the least recent goes."""

    def __init__(self) -> None:
        self.limit: int | None = None
        self._kept: dict[tuple[int, int], Compiled] = {}
        self._ordering, self._compiling = threading.Lock(), threading.Lock()

    def get(self, canvas_wh: tuple[int, int], build: Callable[[tuple[int, int]], Compiled]) -> Compiled:
        if (compiled := self._kept.get(canvas_wh)) is not None:
            return self._used(canvas_wh, compiled)
        with self._compiling:
            return self._used(canvas_wh, self._kept.get(canvas_wh) or build(canvas_wh))

    def _used(self, canvas_wh: tuple[int, int], compiled: Compiled) -> Compiled:
        with self._ordering:
            others = [own for own in self._kept.items() if own[0] != canvas_wh]
            self._kept = dict([*others, (canvas_wh, compiled)][-(self.limit or 0) :])
        return compiled
