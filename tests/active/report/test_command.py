import shlex
import subprocess

import pyarrow as pa

from hedgerow.cli.options import listed
from hedgerow_common.v1 import model_service_pb2 as pb
from tests.active.report.models import HOSTILE, described
from tests.active.report.reading import Page
from tests.support import tables
from tests.support.parties import World


def arguments(**options):
    """The page's command, as a real shell splits it."""
    command = Page.of(described(holdout=0, **options)).command
    script = f'hedgerow() {{ printf "%s\\0" "$@"; }}; {command}'
    return subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True).stdout.split("\0")[:-1]


def after(option, words):
    return words[words.index(option) + 1]


def test_names_survive_the_shell_and_the_option_lists():
    text = " $(echo no) `echo no` $0 'a', \"b\" <i> &amp; \\ 类"
    words = arguments(text=text, algorithm="boosting", monotone={f"own1{text}": -1})
    assert [after(option, words) for option in ("--id", "--label", "--positive")] == [
        f"{name}{text}" for name in ("phone", "outcome", "class1")
    ]
    assert listed([after("--monotone", words)]) == [f"own1{text}=down"]
    assert listed([after("--categorical", words)]) == [f"own0{text}"]


def test_options_that_train_would_refuse_are_left_out():
    words = arguments(task="multiclass", exchange=pb.EXCHANGE_PER_NODE, no_baseline=True)
    assert "--positive" not in words and "--learning-rate" not in words
    assert (after("--exchange", words), after("--holdout", words), words[-2]) == ("per-node", "0.0", "--no-baseline")


def test_a_model_of_format_1_is_trained_again_on_matched_rows():
    assert arguments()[-1] == "--matched-only"


def test_the_command_in_a_real_report_trains_the_same_model(tmp_path):
    generated = tables.generate(500)
    loans = tables.labelled(generated.bank)
    loans = loans.append_column("applied on", pa.array([f"2025-{1 + n % 12:02}-15" for n in range(len(loans))]))
    loans = loans.append_column("a, b", loans["bad"]).append_column(
        "w", pa.array([1 + n % 3 for n in range(len(loans))])
    )
    with World(tmp_path) as world:
        bank, file = world.party("active", "bank"), world.file("loans.csv", loans)
        shop = world.partner(bank, "shop", generated.shop, "--as-of", "2025-03-01")
        shop.run("dataset", "publish", "customers", f"spend={HOSTILE}")
        world.start(tags=False)
        options = (
            "--id id --label bad --with shop/customers --name credit --algorithm boosting --trees 8 --seed 7 --balance "
            "--monotone income=up --categorical age --weight w --date 'applied on' --holdout-after 2025-09-30 "
            "--drop 'a, b' --decimal . --encoding utf-8"
        )
        bank.run("train", file, *shlex.split(options))
        bank.run("report", "credit", "--output", tmp_path / "report.html")
        page = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
        bank.run(*(file if word == "TABLE" else word for word in shlex.split(page.command)[1:]))
        with bank.client() as client:
            first, second = client.describe("credit@1"), client.describe("credit@2")
    for field in ("settings", "columns", "curves", "baseline_curves", "table_hash"):
        assert getattr(first, field) == getattr(second, field)
    assert f"AUC is {first.metrics['auc']:.3f}" in page.text("answer")
    assert "dated after 2025-09-30" in page.text("performance")
    assert f"shop/customers/{HOSTILE}" in page.text("top-columns")
