"""How two ids are compared. Only the standard library is imported, because the command line's help lists the rules."""

import unicodedata
from enum import StrEnum


class IdRule(StrEnum):
    """What is done to an id after Unicode NFKC and trimming."""

    EXACT = "exact"
    LOWER = "lower"
    DIGITS = "digits"


def normalise(id: str, rule: IdRule) -> str:
    text = unicodedata.normalize("NFKC", id).strip()
    if rule == IdRule.LOWER:
        return text.lower()
    if rule == IdRule.DIGITS:
        return "".join(str(int(character)) for character in text if character.isdecimal())
    return text
