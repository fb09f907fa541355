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
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def amount(value: float) -> str:
    """In a label's own units, whatever their scale."""
    return format(value, ",.0f" if 1000 <= abs(value) < 1e12 else ".4g").replace("-", _MINUS)


def signed(value: float) -> str:
    """Never rounded to zero, since a verdict rests on which side of zero it lies."""
    return format(value, "+.1g" if 0 < abs(value) < 0.0005 else "+.3f").replace("-", _MINUS)
