"""Joining the calls of many threads into batches."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

from weatherviz.data.images import Pixels


class Batcher[Result]:
    """Images that arrive while a batch runs make up the next, so a lone caller never waits for company.

    Attributes:
        limit: The most images in a batch. It halves for good each time that a batch raises `too_large`.
    """

    def __init__(self, run: Callable[[list[Pixels]], list[Result]], limit: int, too_large: type[Exception]) -> None:
        self._run, self.limit, self._too_large = run, limit, too_large
        self._waiting: dict[Future[Result], Pixels] = {}
        self._turn = threading.Lock()

    def __call__(self, image: Pixels) -> Result:
        answer = Future[Result]()
        self._waiting[answer] = image
        with self._turn:
            while not answer.done():
                alike = [own for own, other in self._waiting.copy().items() if other.shape == image.shape]
                self._answer(alike[: self.limit])
        return answer.result()

    def _answer(self, batch: list[Future[Result]]) -> None:
        try:
            for answer, result in zip(batch, self._run([self._waiting[own] for own in batch]), strict=True):
                answer.set_result(result)
        except Exception as error:
            if isinstance(error, self._too_large) and len(batch) > 1:
                self.limit = len(batch) // 2
                return
            for answer in batch:
                answer.set_exception(error)
        for answer in batch:
            del self._waiting[answer]
