"""What `hedgerow status` and `hedgerow doctor` find, for either party."""

from dataclasses import dataclass
from datetime import date

from hedgerow_common import clock
from hedgerow_common.rpc.health import is_serving
from hedgerow_common.rpc.transport import open_own_channel
from hedgerow_common.storage.home import Home
from hedgerow_common.trust import identity
from hedgerow_common.trust.certificates import days_left, fingerprint

_WARN_WITHIN_DAYS = 14


@dataclass(frozen=True)
class Check:
    subject: str
    ok: bool
    finding: str
    fix: str = ""  # with `ok`, it is a warning of what is to come


def own_service(home: Home, wait: float = 0) -> Check:
    with open_own_channel(home) as channel:
        if is_serving(channel, wait):
            return Check("service", True, f"{home.settings.name} is ready at {home.settings.listen}")
    fix = (
        "Start it with `hedgerow serve`. The first start can take a minute, to compile its kernels. If it is running, "
        "`hedgerow doctor` says what it lacks."
    )
    return Check("service", False, f"{home.settings.name} is not serving at {home.own_address}", fix)


def own_certificates(home: Home) -> Check:
    days = min(days_left(identity.load(home, leaf).certificate) for leaf in identity.leaves(home))
    if days <= 0:
        return Check("certificates", False, "our certificate has expired", "Run `hedgerow renew`.")
    foreign = identity.foreign_leaves(home)
    if foreign:
        finding = f"{', '.join(foreign)} did not come from this home, and will not be renewed in its {days:.0f} days"
        return Check("certificates", True, finding, "Renew it yourself, or run `hedgerow renew` with `replace`.")
    return Check("certificates", True, f"valid for {days:.0f} more days; our fingerprint is {own_fingerprint(home)}")


def own_fingerprint(home: Home) -> str:
    return fingerprint(identity.load(home, identity.ORGANISATION_CA).certificate)


def grant_ending(subject: str, data_set: str, last_day: str, fix: str) -> list[Check]:
    """A warning, if the grant's last day is near."""
    if not last_day:
        return []
    left = date.fromisoformat(last_day) - date.fromisoformat(clock.today())
    if left.days > _WARN_WITHIN_DAYS:
        return []
    return [Check(subject, True, f"the grant for {data_set} ends on {last_day}, and its models stop then", fix)]
