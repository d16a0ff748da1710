"""The memory pool of a device; by default, of the default device. The CPU device has none."""

from skcuda_c import _core

__all__ = ["held", "peak", "reset_peak", "trim", "used"]


def used(device: _core.Device | int | None = None) -> int:
    """The bytes in live arrays, and in the temporaries of running calls."""
    return _core._measure_memory(device, False)[0]


def peak(device: _core.Device | int | None = None) -> int:
    """The most that `used` has been since the last `reset_peak`."""
    return _core._measure_memory(device, False)[1]


def reset_peak(device: _core.Device | int | None = None) -> None:
    """Set `peak` to what is used now."""
    _core._measure_memory(device, True)


def held(device: _core.Device | int | None = None) -> int:
    """The bytes that the pool has taken from the system, used or not."""
    return _core._measure_memory(device, False)[2]


def trim(device: _core.Device | int | None = None) -> None:
    """Wait for the device, and give the memory that is not used back to the system."""
    _core._trim_memory(device)
