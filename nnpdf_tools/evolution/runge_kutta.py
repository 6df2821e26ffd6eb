"""The classical Runge-Kutta method, which solves every differential equation of this package."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import Any

State = Sequence[Any]  # of numbers, or of anything else that can be added and scaled


def integrate(
    slope: Callable[[float, State], State], state: State, start: float, end: float, step: float
) -> State:
    """Solve dy/dt = slope(t, y) from `start` to `end`, in equal steps no longer than `step`."""

    def moved(y: State, by: float, slopes: State) -> State:
        return [value + by * change for value, change in zip(y, slopes, strict=True)]

    count = ceil(abs(end - start) / step)
    for number in range(count):
        h = (end - start) / count
        t = start + number * h
        k1 = slope(t, state)
        k2 = slope(t + h / 2, moved(state, h / 2, k1))
        k3 = slope(t + h / 2, moved(state, h / 2, k2))
        k4 = slope(t + h, moved(state, h, k3))
        state = moved(state, h / 6, moved(moved(k1, 1, k4), 2, moved(k2, 1, k3)))
    return state
