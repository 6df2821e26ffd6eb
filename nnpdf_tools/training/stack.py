"""A stack of replicas on the device, whose slots are filled and emptied as training goes on."""

from typing import Any

import numpy as np
from keras import tree

from nnpdf_tools.training import backend
from nnpdf_tools.training.steps import SlotState


class Stack[R]:
    """Holds each replica's state, and the inputs that stay fixed while it trains.

    The state stays on the device until a slot changes. An empty slot goes on with its last replica.
    """

    def __init__(self, width: int) -> None:
        self.width = width
        self.replicas: dict[int, R] = {}
        self._on_host: Any = None  # of the state, one of these may be out of date, and then is None
        self._on_device: Any = None
        self._fixed: Any = None
        self._fixed_on_device: Any = None

    @property
    def is_full(self) -> bool:
        """Whether every slot has a replica."""
        return len(self.replicas) == self.width

    def add(self, replica: R, state: SlotState, fixed: Any) -> None:
        """Put a replica into the first empty slot."""
        slot = min(set(range(self.width)) - set(self.replicas))
        self.replicas[slot] = replica
        self._on_host, self._on_device = self._put(self._host(), slot, state), None
        self._fixed, self._fixed_on_device = self._put(self._fixed, slot, fixed), None

    def state_of(self, slot: int) -> SlotState:
        """Return a copy of one replica's state."""
        return of_slot(self._host(), slot)

    def on_device(self) -> tuple[SlotState, Any]:
        """Return the state and the fixed inputs of the whole stack."""
        self._on_device = self._on_device or backend.to_device(self._on_host)
        self._fixed_on_device = self._fixed_on_device or backend.to_device(self._fixed)
        return self._on_device, self._fixed_on_device

    def update(self, state: SlotState) -> None:
        """Take the state of the whole stack after some steps."""
        self._on_host, self._on_device = None, state

    def _host(self) -> Any:
        if self._on_host is None and self._on_device is not None:
            self._on_host = backend.to_host(self._on_device)
        return self._on_host

    def _put(self, stack: Any, slot: int, single: Any) -> Any:
        """Write one replica's arrays into a slot. The first replica fills all, so none is empty."""
        if stack is None:
            return tree.map_structure(lambda a: np.stack([backend.rounded(a)] * self.width), single)
        for stacked, array in zip(tree.flatten(stack), tree.flatten(single), strict=True):
            stacked[slot] = array
        return stack


def of_slot(stack: SlotState, slot: int) -> SlotState:
    """Copy one replica's state out of that of a stack."""
    return tree.map_structure(lambda array: np.array(np.asarray(array)[slot]), stack)
