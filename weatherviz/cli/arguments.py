"""Argument types that several commands share."""

import math
from argparse import ArgumentTypeError
from collections.abc import Callable
from typing import TypeVar

Number = TypeVar("Number", int, float)


def within(kind: type[Number], low: float, high: float = math.inf) -> Callable[[str], Number]:
    """An argparse type for a finite number from `low` to `high`."""

    def number(text: str) -> Number:
        value = kind(text)
        if not (math.isfinite(value) and low <= value <= high):
            bounds = f"at least {low}" if high == math.inf else f"from {low} to {high}"
            raise ArgumentTypeError(f"must be {bounds}, not {text}")
        return value

    return number
