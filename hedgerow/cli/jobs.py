"""Active: list, watch and cancel training jobs."""

from typer import Typer

from hedgerow.cli import model_view
from hedgerow.cli.flags import spelled
from hedgerow.cli.options import AsJson, HomePath, connected
from hedgerow.cli.output import plain, print_result, print_rows

app = Typer()


@app.command("list")
def list_jobs(home: HomePath, as_json: AsJson = False) -> None:
    """Show the latest jobs, newest first."""
    with connected(home) as client:
        jobs = [plain(job) for job in client.jobs()]
    for job in jobs:
        job["state"] = job["state"].removeprefix("JOB_STATE_").lower()
        job["error"] = spelled(job["error"])
    if not as_json:
        jobs = [{key: job[key] for key in ("id", "name", "state", "created", "model", "error")} for job in jobs]
    print_rows(jobs, as_json, "No jobs.")


@app.command()
def watch(job: str, home: HomePath, as_json: AsJson = False) -> None:
    """Follow a job to its end, and show its model."""
    with connected(home) as client:
        model = client.wait(job)
    print_result(model, model_view.model, as_json)


@app.command()
def cancel(job: str, home: HomePath) -> None:
    """Stop a queued or running job."""
    with connected(home) as client:
        client.cancel(job)
    print(f"Cancelled {job}.")
