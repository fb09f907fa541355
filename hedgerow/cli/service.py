"""Making a home, running its service and checking on it."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from hedgerow.cli.flags import spelled
from hedgerow.cli.options import AsJson, HomePath, administration
from hedgerow.cli.output import print_json
from hedgerow_common.runtime import collector
from hedgerow_common.runtime.runner import limit_threads
from hedgerow_common.storage.home import Home, Role, Settings

if TYPE_CHECKING:
    from hedgerow_common.checks import Check

app = Typer()

_USUAL_ADDRESSES = {Role.ACTIVE: "127.0.0.1:7000", Role.PASSIVE: "127.0.0.1:7001"}


@app.command()
def demo(
    keep: Annotated[Path | None, Option(metavar="DIR", help="Work in this new folder, and leave it there.")] = None,
    tables: Annotated[Path | None, Option(metavar="DIR", help="Only write the synthetic tables, here.")] = None,
) -> None:
    """Train and score between a lender and a shop on this machine, with synthetic data."""
    from hedgerow.demo import story, synthetic

    if tables:
        print(synthetic.write_tables(tables))
    else:
        story.tell(keep)


@app.command()
def init(
    role: Annotated[Role, Argument(help="active holds the labels; passive holds only columns.")],
    home: HomePath,
    name: Annotated[str, Option(help="What peers will call this organisation.")],
    listen: Annotated[
        str | None, Option(metavar="HOST:PORT", help="By default 127.0.0.1:7000 (active) or :7001.")
    ] = None,
    hostname: Annotated[
        list[str] | None, Option(help="Another name by which applications reach the active service.")
    ] = None,
    metrics: Annotated[
        str, Option(metavar="HOST:PORT", help="For Prometheus. Port 0 takes a free one.")
    ] = Settings.metrics,
) -> None:
    """Make an organisation's home, with its own certificate authority."""
    from hedgerow_common.trust import certificates, identity

    listen = listen or _USUAL_ADDRESSES[role]
    made = identity.create_home(home, Settings(role.value, name, listen, metrics, hostname or []))
    fingerprint = certificates.fingerprint(certificates.read_authority(made.public_certificate))
    print(f"Made the {role} home of {name}. Send peers {home / made.public_certificate.name}, which is public.")
    print(f"Fingerprint: {fingerprint}")


@app.command()
def serve(
    home: HomePath,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run heavy work on this Dask cluster.")] = None,
    threads: Annotated[
        int | None, Option(min=1, help="For heavy work on this machine. By default, one a core.")
    ] = None,
) -> None:
    """Run this organisation's service until it is stopped. Logs go to standard error."""
    opened = Home.open(home)
    settings = opened.settings
    settings = replace(settings, scheduler=scheduler or settings.scheduler, threads=threads or settings.threads)
    limit_threads(settings.threads)
    collector.pause()
    if opened.is_active:
        from hedgerow_active.api.server import serve
    else:
        from hedgerow_passive.api.server import serve
    serve(replace(opened, settings=settings))


@app.command()
def status(
    home: HomePath,
    wait: Annotated[float, Option(metavar="SECONDS", min=0, help="Wait this long for it to become ready.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Exit 0 if this home's service is ready."""
    from hedgerow_common.checks import own_fingerprint, own_service

    opened = Home.open(home)
    settings = opened.settings
    check = own_service(opened, wait)
    metrics = None
    if check.ok:
        metrics = opened.metrics_url.read_text()
    if as_json:
        print_json(
            {
                "name": settings.name,
                "role": settings.role,
                "listen": settings.listen,
                "ready": check.ok,
                "metrics": metrics,
                "fingerprint": own_fingerprint(opened),
            }
        )
    else:
        print(f"{check.finding}. {check.fix or f'Metrics: {metrics}'}")
    if not check.ok:
        raise Exit(1)


@app.command()
def doctor(home: HomePath, as_json: AsJson = False) -> None:
    """Check the service, its certificates and each link, and name any fault and its fix."""
    checks = [replace(check, fix=spelled(check.fix)) for check in administration(home).doctor()]
    if as_json:
        print_json(checks)
    else:
        for check in checks:
            print(f"{_verdict(check):5}  {check.subject}: {check.finding}. {check.fix}".rstrip())
    if not all(check.ok for check in checks):
        raise Exit(1)


def _verdict(check: "Check") -> str:
    if not check.ok:
        return "FAULT"
    if check.fix:
        return "soon"
    return "ok"


@app.command()
def renew(
    home: HomePath,
    replace: Annotated[bool, Option("--replace", help="Also those that this home did not issue.")] = False,
) -> None:
    """Issue new leaf certificates now. A running service also renews them by itself."""
    for copy in administration(home).renew(replace):
        print(f"Kept the certificate that this home did not issue as {copy}.")
    print("Renewed. The service needs no restart, and peers need not be told.")


@app.command("compile", hidden=True)
def compile_kernels() -> None:
    """Fill the kernel cache, so that the first start is as quick as later ones."""
    from hedgerow_active.app.start_up import warm_up

    warm_up()
