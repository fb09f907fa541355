"""Active: certificates for the applications that call the service."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from hedgerow.cli.options import AsJson, HomePath, active_administration
from hedgerow.cli.output import print_rows

app = Typer()


@app.command()
def add(
    name: str,
    output: Annotated[Path, Option(metavar="DIR", help="Where to write ca.pem, cert.pem and key.pem.")],
    home: HomePath,
    predict_only: Annotated[
        bool | None,
        Option("--predict-only/--manage", help="Only score, which is the default; or also train, export and delete."),
    ] = None,
    days: Annotated[int | None, Option(help="How long it is valid: 365 by default.")] = None,
) -> None:
    """Issue a certificate. Adding a name again renews it: a second one, with the same rights and days unless given."""
    issued = active_administration(home).add_client(name, output, predict_only, days)
    rights = "only score" if issued.predict_only else "score, and train, export and delete models"
    print(f"Wrote ca.pem, cert.pem and key.pem to {output}. Keep key.pem secret.")
    print(f"{name} may {rights}, until {issued.expires}.")


@app.command()
def revoke(name: str, home: HomePath) -> None:
    """Refuse all of an application's certificates, from its next request."""
    active_administration(home).revoke_client(name)
    print(f"Revoked {name}.")


@app.command("list")
def list_clients(home: HomePath, as_json: AsJson = False) -> None:
    """Show the certificates issued."""
    print_rows(active_administration(home).clients(), as_json, "No clients. Add one with `hedgerow client add`.")
