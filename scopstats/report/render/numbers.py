"""Numbers as a report shows them."""

import math


def p_text(p: float) -> str:
    """Never 0.0000: small values keep two digits."""
    if math.isnan(p):
        return "n/a"
    if p < 1e-300:
        return "< 1e-300"
    if p < 0.001:
        return f"{p:.1e}"
    return f"{p:.4f}" if p < 0.01 else f"{p:.3f}"


def number_text(value: float, digits: int = 4) -> str:
    """With so many significant digits."""
    if math.isnan(value):
        return "n/a"
    if 10 ** (digits - 1) <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value:#.{digits}g}" if value else "0"


def interval_texts(low: float, high: float, *inside: float) -> list[str]:
    """With three digits, or up to as many as show its width to two."""
    size = max(abs(low), abs(high)) / (high - low) if 0 < high - low < math.inf else 1
    digits = min(max(3, 2 + math.ceil(math.log10(size))), 6)
    return [number_text(end, digits) for end in (low, high, *inside)]


def statistic_text(value: float) -> str:
    if math.isnan(value):
        return "n/a"
    return f"{value:.2f}" if abs(value) < 1e5 else f"{value:.1e}"
