"""What drifting tasks share."""


def reflect(value: float, low: float, high: float) -> float:
    """Where a step to `value` ends, once it has bounced off the walls as often as it met them."""
    if low <= value <= high:
        return value
    width = high - low
    return high - abs((value - low) % (2 * width) - width)
