"""Formatting of durations."""

_UNIT_SECONDS = {"d": 86_400, "h": 3_600, "min": 60, "s": 1, "ms": 0.001}


class Seconds(float):
    """A cell that is shown with a unit, and is a plain number in JSON."""


def format_duration(seconds: float) -> str:
    """Format a duration in the largest unit that it reaches, such as `2.5 h`."""
    unit = next((unit for unit, size in _UNIT_SECONDS.items() if seconds >= size), "s")
    value = seconds / _UNIT_SECONDS[unit]
    return f"{value:,.0f} {unit}" if value >= 10 else f"{value:.2g} {unit}"
