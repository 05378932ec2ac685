"""The log-probability of many softmax choices at once, in a form that the CPU vectorises."""

import math

import numpy as np

from shapegym.core.maths import Array, compiled_as

BATCH = 64  # choices whose normalisers are multiplied before one log is taken
SERIES = tuple(1 / math.factorial(power) for power in range(11, -1, -1))
LN2_HIGH, LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10


def _exp_compiled(x: float) -> float:
    """exp(x) = 2ᵏ exp(r) for x ≤ 0, to 1e-14. The C library's exp takes one number at a time."""
    x = -700.0 if x < -700.0 else x
    k = np.floor(x * (1 / math.log(2)) + 0.5)
    r = x - k * LN2_HIGH - k * LN2_LOW
    total = SERIES[0]
    for power in range(1, len(SERIES)):
        total = total * r + SERIES[power]
    # Adding 2⁵² leaves k + 1023 in the low bits, and the shift makes that a float's exponent.
    return total * np.int64(np.float64(k + (2.0**52 + 1023)).view(np.int64) << 52).view(np.float64)


@compiled_as(_exp_compiled, boundscheck=False, fastmath={"contract"})
def exp_of_negative(x: float) -> float:
    return math.exp(x)


@compiled_as(boundscheck=False, fastmath={"reassoc", "contract", "nsz"})
def log_probability(leads: Array, lane: int, rivals: int, count: int) -> float:
    """The sum over `count` choices, where `leads[lane, rival, choice]` is by how much each other
    action was preferred to the one taken."""
    shifts, product = 0.0, 1.0
    for choice in range(count):
        if rivals == 1:
            lead = leads[lane, 0, choice]
            top = lead if lead > 0 else 0.0
            total = 1 + exp_of_negative(-abs(lead))
        else:
            top = 0.0
            for rival in range(rivals):
                lead = leads[lane, rival, choice]
                top = lead if lead > top else top
            total = exp_of_negative(-top)
            for rival in range(rivals):
                total += exp_of_negative(leads[lane, rival, choice] - top)
        shifts += top
        product *= total
    return -shifts - math.log(product)
