"""What to tell a user when few ids matched."""

from hedgerow_active.partners.joint import Joint

_LOW = 0.5


def low_match(joint: Joint, matched: int, rows: int, dated: bool) -> list[str]:
    if matched >= _LOW * rows:
        return []
    held = ", ".join(f"{share.name} holds {int((share.position >= 0).sum()):,}" for share in joint.shares)
    causes = [
        "--id names another column than the partner's",
        "the two sides write ids differently (leading zeros, country codes, letter case, spaces or dashes; the partner "
        "can declare --normalise)",
        *(["rows are older than the partner's first snapshot"] if dated else []),
        "or the two tables are about different people",
    ]
    return [f"{matched:,} of {rows:,} matched ({held}). Likely causes: {'; '.join(causes)}."]
