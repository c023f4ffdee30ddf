"""Long jobs: working ahead in threads, and reporting progress in a way that lets the caller stop."""

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from tqdm import tqdm

from weatherviz import team


class Progress(NamedTuple):
    stage: str
    done: int
    total: int


type Job[Result] = Generator[Progress, None, Result]
"""Yields as it goes and returns its result. A job that is no longer iterated does no more work."""


def ahead[Item, Result](function: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Iterator[Result]:
    """Like `map`, with only a few items in progress at a time."""
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def finish[Result](job: Job[Result], *, show_progress: bool) -> Result:
    """Run a job to its end, with a progress bar on standard error if asked."""
    with tqdm(
        disable=not (show_progress and team.leads()),
        mininterval=0.5 if sys.stderr.isatty() else 15,
        leave=False,
        unit="",
    ) as bar:
        stage = None
        while True:
            try:
                progress = next(job)
            except StopIteration as end:
                return end.value
            if progress.stage != stage:
                stage = progress.stage
                bar.set_description(stage, refresh=False)
                bar.reset(progress.total)
            bar.total = progress.total
            bar.update(progress.done - bar.n)
