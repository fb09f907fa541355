"""Active: list, watch and cancel training jobs."""

from typer import Typer

from hedgerow.cli import views
from hedgerow.cli.options import AsJson, HomePath, connected
from hedgerow.cli.output import plain, print_json, print_rows

app = Typer()


@app.command("list")
def list_jobs(home: HomePath, as_json: AsJson = False) -> None:
    """Show the latest jobs, newest first."""
    with connected(home) as client:
        jobs = [plain(job) for job in client.jobs()]
    for job in jobs:
        job["state"] = job["state"].removeprefix("JOB_STATE_").lower()
    rows = (
        jobs
        if as_json
        else [{key: job[key] for key in ("id", "name", "state", "created", "model", "error")} for job in jobs]
    )
    print_rows(rows, as_json, "No jobs.")


@app.command()
def watch(job: str, home: HomePath, as_json: AsJson = False) -> None:
    """Follow a job to its end, and show its model."""
    with connected(home) as client:
        model = client.wait(job)
    print_json(model) if as_json else print(views.model(model))


@app.command()
def cancel(job: str, home: HomePath) -> None:
    """Stop a queued or running job."""
    with connected(home) as client:
        client.cancel(job)
    print(f"Cancelled {job}.")
