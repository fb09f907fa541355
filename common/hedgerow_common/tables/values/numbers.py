"""One cell's number. Each spelling is rewritten as a plain one and rounded once, so equal numbers are equal floats."""

import math
import re
import unicodedata

MARKS = (".", ",")
MISSING = frozenset({"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", "?", "-", "--", "."})
TRUTHS = dict.fromkeys(["true", "t", "yes", "y"], True) | dict.fromkeys(["false", "f", "no", "n"], False)

# The patterns are also run by Arrow, so they keep to what RE2 and Python read alike.
DIGITS = {
    ".": r"(?:[0-9]+|[1-9][0-9]{0,2}(?:,[0-9]{3})+)(?:\.[0-9]+)?",
    ",": r"(?:[0-9]+|[1-9][0-9]{0,2}(?:\.[0-9]{3})+)(?:,[0-9]+)?",
}
EITHER_MARK = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_SPACED = r"[1-9][0-9]{0,2}(?:[ '][0-9]{3})+"
_LAKHS = r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
_RARER_DIGITS = {
    ".": rf"(?:{_SPACED}|{_LAKHS})(?:\.[0-9]+)?|[0-9]+\.|\.[0-9]+",
    ",": rf"{_SPACED}(?:,[0-9]+)?|,[0-9]+",
}
_NUMBER = {
    mark: re.compile(rf"([+-]?)({DIGITS[mark]}|{_RARER_DIGITS[mark]})(?:e([+-]?[0-9]+))?( ?%)?") for mark in MARKS
}
_PLAIN = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2014\u2019", "---'")
_NOT_FINITE = re.compile(r"[+-]?(?:inf|infinity|(?P<nan>nan)(?:\(\w*\))?)")
_CURRENCY = re.compile(r"^([(+-]?)[$€£¥₹] ?| ?[$€£¥₹](?=\)?$)")
_ACCOUNTING = re.compile(r"\((.+)\)|(.+)-")
_LONGEST_EXPONENT = 9


def tidy(text: str) -> str:
    """Trimmed and in lower case, with wide and typographic characters as their plain forms."""
    if not text.isascii():
        text = "".join(map(_plain_form, text)).translate(_TYPOGRAPHY)
    return text.strip().lower()


def _plain_form(letter: str) -> str:
    if unicodedata.category(letter) == "No":  # superscripts and fractions would turn into further digits
        return letter
    return unicodedata.normalize("NFKC", letter)


def parse_number(text: str, mark: str) -> float | None:
    """The value with this decimal mark: NaN if it is missing, None if it is no number."""
    text = tidy(text)
    if text in MISSING:
        return math.nan
    match = _NUMBER[mark].fullmatch(text) or _NUMBER[mark].fullmatch(_without_bookkeeping(text))
    if not match:
        return _not_finite(text)
    sign, digits, exponent, percent = match.groups("")
    plain_digits = digits.translate(_PLAIN[mark])
    if exponent and plain_digits != digits.replace(mark, "."):
        return None  # nobody groups the digits before an exponent: 1.000e-2 has a decimal point
    if percent:
        if len(exponent) > _LONGEST_EXPONENT:
            return None
        exponent = str(int(exponent or 0) - 2)
    return float(f"{sign}{plain_digits}e{exponent or 0}")


def parse_truth(text: str) -> bool | None:
    """A boolean, as a word or as 1 or 0. None if it is neither."""
    number = parse_number(text, ".")
    if number in (0, 1):
        return bool(number)
    return TRUTHS.get(tidy(text))


def _not_finite(text: str) -> float | None:
    match = _NOT_FINITE.fullmatch(text)
    if not match:
        return None
    if match["nan"]:
        return math.nan
    return float(text)


def _without_bookkeeping(text: str) -> str:
    """Without a currency sign, and with (5) and 5- as -5."""
    text = _CURRENCY.sub(lambda found: found[1] or "", text, count=1)
    negative = _ACCOUNTING.fullmatch(text)
    if negative:
        return f"-{negative[1] or negative[2]}"
    return text
