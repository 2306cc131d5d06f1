"""The log of the rising factorial, from which Dirichlet-multinomial likelihoods are built."""

import math

from pdfa_spark.core.compiled import helper


@helper
def log_rising(base: float, count: float) -> float:
    """Give ln Γ(base + count) - ln Γ(base)."""
    if count <= 8 and count == int(count):  # a short product is faster than two calls of lgamma
        product = 1.0
        for before in range(int(count)):
            product *= base + before
        return math.log(product)
    return math.lgamma(base + count) - math.lgamma(base)
