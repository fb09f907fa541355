"""Numbers and names as the page shows them."""

from markupsafe import Markup

from hedgerow_common.names import printable

_MINUS = "\N{MINUS SIGN}"


def name(text: str, most: int = 500) -> Markup:
    """Someone else's words, unable to reorder the text around them. Long ones lose their middle."""
    if len(text) > most:
        text = f"{text[: most // 2]}…{text[-(most // 2) :]}"
    return Markup("<bdi>{}</bdi>").format(printable(text, len(text)))


def whole(value: int) -> str:
    return f"{value:,}"


def percent(share: float) -> str:
    """Only none is 0.0%, and only all is 100.0%."""
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1:
        return ">99.9%"
    return f"{share:.1%}"


def amount(value: float) -> str:
    """In a label's own units, whatever their scale."""
    if 1000 <= abs(value) < 1e12:
        return _formatted(value, ",.0f")
    return _formatted(value, ".4g")


def signed(value: float) -> str:
    """Never rounded to zero, since a verdict rests on which side of zero it lies."""
    if 0 < abs(value) < 0.0005:
        return _formatted(value, "+.1g")
    return _formatted(value, "+.3f")


def _formatted(value: float, pattern: str) -> str:
    return format(value, pattern).replace("-", _MINUS)
