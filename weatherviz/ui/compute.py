"""The one door from the page to the networks.

On a ZeroGPU Space, all that uses the GPU runs in a forked process. So work goes through here as a module-level function
of the detectors, with arguments and a result that can be pickled.
"""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

from weatherviz.inference.detector import Detector
from weatherviz.ui.widgets import refusing
from weatherviz.work import Job, Progress

Gpu = Callable[..., Callable[[Any], Any]]
"""`spaces.GPU`, or something of its form."""

CALL_SECONDS, JOB_SECONDS = 15, 90
"""How long ZeroGPU is asked for."""


def in_process(**_: Any) -> Callable[[Any], Any]:
    return lambda function: function


class Compute:
    def __init__(self, detectors: list[Detector], gpu: Gpu) -> None:
        def call(function: Any, args: Any) -> Any:
            with refusing():
                return function(detectors, *args)

        def job(_: int, function: Any, args: Any) -> Iterator[Any]:
            with refusing():
                result = yield from function(detectors, *args)
            yield [result]  # The fork passes on what a generator yields, but not what it returns.

        self._call = gpu(duration=CALL_SECONDS)(call)
        self._job = gpu(duration=lambda seconds, *_: seconds)(job)

    def call[Result, *Arguments](
        self, function: Callable[[list[Detector], *Arguments], Result], *args: *Arguments
    ) -> Result:
        return self._call(function, args)

    def job[Result](self, function: Callable[..., Job[Result]], *args: Any, seconds: int = JOB_SECONDS) -> Job[Result]:
        with closing(self._job(seconds, function, args)) as steps:
            for step in steps:
                if isinstance(step, Progress):
                    yield step
        return step[0]
