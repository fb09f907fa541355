"""Active: certificates for the applications that call the service."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from hedgerow.cli.options import AsJson, HomePath, administration
from hedgerow.cli.output import print_rows

app = Typer()


@app.command()
def add(
    name: str,
    output: Annotated[Path, Option(metavar="DIR", help="Where to write ca.pem, cert.pem and key.pem.")],
    home: HomePath,
    predict_only: Annotated[bool, Option("--predict-only", help="Allow scoring and nothing else.")] = False,
    days: Annotated[int, Option(help="How long it is valid.")] = 365,
) -> None:
    """Issue a certificate. Adding a name again gives it a second one, for renewal."""
    administration(home).add_client(name, output, predict_only, days)
    print(f"Wrote ca.pem, cert.pem and key.pem to {output}. Keep key.pem secret.")


@app.command()
def revoke(name: str, home: HomePath) -> None:
    """Refuse all of an application's certificates, from its next request."""
    administration(home).revoke_client(name)
    print(f"Revoked {name}.")


@app.command("list")
def list_clients(home: HomePath, as_json: AsJson = False) -> None:
    """Show the certificates issued."""
    print_rows(administration(home).clients(), as_json, "No clients. Add one with `hedgerow client add`.")
