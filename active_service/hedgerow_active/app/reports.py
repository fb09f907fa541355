"""The report on a model. It needs only the model's description, so the client makes it."""

from collections.abc import Sequence
from pathlib import Path

from hedgerow_active.report.page import render
from hedgerow_active.values.description import Description
from hedgerow_common.storage.files import write_file

__all__ = ["Description", "write_report"]


def write_report(model: Description, command: Sequence[str], output: Path) -> None:
    write_file(output, render(model, command).encode(), 0o644)
