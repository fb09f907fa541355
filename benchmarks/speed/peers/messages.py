"""What a peer's program is asked and what it answers, as files in its working folder."""

import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeVar

Value = TypeVar("Value")
ID, LABEL = "id", "label"
REQUEST, ANSWER = "request.json", "answer.json"


@dataclass(frozen=True)
class Request:
    """One model is fitted for each count of `trees`, and the last one scores the `test` file.

    `classes` is 0 for regression. `walk` is a further file to time each model on. `parties` has each party's columns,
    or for an intersection each party's file.
    """

    train: str = ""
    test: str = ""
    walk: str = ""
    parties: list[list[str]] = field(default_factory=list)
    library: str = ""
    classes: int = 2
    trees: list[int] = field(default_factory=list)
    depth: int = 0
    min_leaf: int = 0
    node_columns: int = 0
    boosting: dict[str, float] = field(default_factory=dict)
    single_rows: int = 0
    repeats: int = 1
    threads: int = 1


@dataclass
class Answer:
    """Seconds, with an entry in `fits` and `walks` for each model. `ready` is the clock when the table was read."""

    version: str
    ready: float = 0.0
    fits: list[float] = field(default_factory=list)
    walks: list[float] = field(default_factory=list)
    single_rows: list[float] = field(default_factory=list)
    scores: list[Any] = field(default_factory=list)
    sent: int | None = None


def write(message: Request | Answer, path: str | Path) -> None:
    Path(path).write_text(json.dumps(asdict(message)))


def read_request() -> Request:
    return Request(**json.loads(Path(REQUEST).read_text()))


def timed(times: list[float], function: Callable[..., Value], *arguments: Any, **options: Any) -> Value:
    started = time.perf_counter()
    value = function(*arguments, **options)
    times.append(time.perf_counter() - started)
    return value
