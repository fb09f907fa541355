import re

import matplotlib
import numpy as np
import pytest

from hedgerow_common.v1 import model_service_pb2 as pb
from tests.active.report.models import CASES, HOSTILE, described, judge, of_whole_book, page_of, rendered
from tests.active.report.reading import Page, words

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("noises", "headline", "verdict"),
    [
        ((1, 3), "is better with shop", "is distinguishable from zero"),
        ((3, 1), "is worse with shop", "is distinguishable from zero"),
        ((1, 1.02), "no clear gain from shop", "cannot be distinguished from zero"),
    ],
)
def test_the_answer_follows_the_interval(noises, headline, verdict):
    model = described(0, noises=noises)
    answer = Page.of(model).text("answer").replace("\N{MINUS SIGN}", "-")
    assert headline in answer and verdict in answer
    assert f"R² is {model.metrics['r2']:.3f}, against {model.baseline_metrics['r2']:.3f}" in answer
    assert f"{model.gain.value:+.3f}, with a 95% confidence interval from {model.gain.low:+.3f} to" in answer


@pytest.mark.parametrize(
    ("lows", "headline"),
    [
        ((0.01,), "The model is better with a's data"),
        ((-0.01,), "There is no clear gain from a's data"),
        ((0.01, -0.01, 0.02), "The model is better with a/customers and c/customers, but not clearly with b/customers"),
        ((-0.2, -0.1), "The model is worse with the partners' data"),
        ((-0.2, -0.01), "There is no clear gain from the partners' data"),
    ],
)
def test_the_answer_follows_each_partners_value_and_not_the_gain_of_all(lows, headline):
    model = of_whole_book(described(0, peers="abc"[: len(lows)]), lows)
    assert model.gain.low > 0
    page = Page.of(model)
    assert words(page.find("answer").find(".//h2")).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'") == headline
    assert f"Over the whole book, R² is {model.metrics['r2']:.3f}" in page.text("answer")
    shown = [[cell.replace("\N{MINUS SIGN}", "-") for cell in row[1:]] for row in page.rows("values")[1:]]
    assert shown == [["85.0%", f"{low + 0.02:+.3f}", f"{low:+.3f} to {low + 0.04:+.3f}", "+0.005"] for low in lows]


def test_each_pattern_of_coverage_has_its_own_figures():
    model = of_whole_book(described(weight_column="w"))
    page = Page.of(model)
    aucs = [f"{metrics['auc']:.3f}" for metrics in (model.metrics, model.baseline_metrics)]
    assert page.rows("patterns")[1:] == [
        ["No partner", "3", "0", *["\N{EN DASH}"] * 4],
        ["shop/customers", "8,000", "1,000", *aucs, "25.0%", "12.5%"],
    ]
    assert "weighted by w" in page.text("performance")


def test_a_binary_page_has_the_models_figures():
    model = described(**CASES["hostile binary"])
    page = Page.of(model)
    assert "the positive class, class1</svg>" in words(page.root.find("body/header"))
    assert page.rows("metrics")[1][1:] == [f"{model.metrics['auc']:.3f}", f"{model.baseline_metrics['auc']:.3f}"]
    matched, unmatched = f"{model.matched_outcome[1]:.1%}", f"{model.unmatched_outcome[1]:.1%}"
    assert page.rows("outcomes")[1:] == [["Rows", "8,000", "2,000"], ["Bad rate", matched, unmatched]]
    assert page.rows("approvals")[-1] == ["100%", matched, matched]
    top = max(model.columns, key=lambda column: column.importance)
    assert page.rows("top-columns")[1][-2:] == [f"{top.importance:.1%}", f"{top.information_value:.3f}"]
    assert ["shop", "3", "", f"{model.importance['shop']:.1%}"] in page.rows("parties")
    assert "Training weighted the rows" in page.text("performance")


def test_confusion_has_a_row_for_each_actual_class():
    model, actual = described(3, no_baseline=True), np.array([0.0, 0, 1, 1])
    judge(model, actual, np.eye(3)[[0, 2, 0, 0]], None)
    page = Page.of(model)
    assert page.rows("confusion")[2:4] == [["class0", "50%", "0%", "50%"], ["class1", "100%", "0%", "0%"]]
    assert page.rows("classes")[3] == ["class2", "0", "0.0%", "\N{EN DASH}"]
    assert "without --no-baseline" in page.text("answer")
    assert "Own columns" not in page.text("performance")


@pytest.mark.parametrize("classes", [0, 2])
def test_two_holdout_rows_and_trees_without_a_split(classes):
    model, same = described(classes), np.full((2, 1), 0.5)
    judge(model, np.array([0.0, 1]), same, same)
    for column in model.columns:
        column.importance = model.importance[column.party] = 0
    del model.unmatched_outcome[:]
    page = Page.of(model)
    assert "too small to value" in page.text("answer")
    assert page.rows("outcomes")[-1][-1] == "\N{EN DASH}"
    assert not re.search(r"\b(nan|inf)\b", words(page.root))


def test_a_handful_of_bad_rows_gives_no_verdict():
    model = described(rows=60, noises=(0, 50))
    assert model.gain.low > 0
    answer = Page.of(model).text("answer")
    assert "interval cannot be trusted" in answer and "distinguishable" not in answer and "better" not in answer


def test_without_metrics_it_says_why():
    model = described(holdout=0)
    page = Page.of(model)
    assert "No rows were held out" in page.text("answer") and page.find("performance") is None
    model.settings.holdout = 0.01
    assert "lack two different labels" in Page.of(model).text("answer")


def test_every_column_and_class_is_listed():
    page = Page(page_of("4,000 columns"))
    assert len({row[0] for row in page.rows("top-columns")[1:] + page.rows("other-columns")[1:]}) == 4000
    assert len(Page(page_of("100 classes")).rows("classes")[1:]) == 100


@pytest.mark.parametrize("case", CASES)
def test_ids_are_unique_and_references_stay_in_their_chart(case):
    root = Page(page_of(case)).root
    ids = [element.get("id") for element in root.iterfind(".//*[@id]")]
    assert len(ids) == len(set(ids))
    for chart in root.iter("svg"):
        values = " ".join(value for element in chart.iter() for value in element.attrib.values())
        references = set(re.findall(r"url\(#([^)]+)\)", values)) | {
            use.get("xlink:href")[1:] for use in chart.iter("use")
        }
        assert references and references <= {element.get("id") for element in chart.iter()}


@pytest.mark.parametrize("case", ["hostile binary", "hostile multiclass"])
def test_hostile_text_stays_text(case):
    page = Page(page_of(case))
    assert not {"script", "img"} & {element.tag for element in page.root.iter()}
    assert f"shop/customers/c0{HOSTILE} {HOSTILE}" in page.text("top-columns")


def test_the_page_does_not_depend_on_the_callers_matplotlib_settings():
    expected = page_of("long regression")
    with matplotlib.rc_context({"text.usetex": True, "lines.linewidth": 9}):
        assert rendered(of_whole_book(described(**CASES["long regression"]))) == expected
        assert matplotlib.rcParams["lines.linewidth"] == 9


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {"no request was computed from the labels"}),
        ({"exchange": pb.EXCHANGE_PER_NODE}, {"a partner can infer labels"}),
        ({"date_column": "applied"}, {"no request was computed from the labels", "Which snapshot each"}),
    ],
)
def test_our_disclosure_follows_the_settings(settings, expected):
    text = Page.of(described(holdout=0, **settings)).text("disclosed-by-active")
    claims = {"no request was computed from the labels", "a partner can infer labels", "Which snapshot each"}
    assert {claim for claim in claims if claim in text} == expected
    assert "When the job ended" in text


def test_each_partners_disclosure_has_its_own_noise_and_snapshots():
    model = described(holdout=0, columns=2, peers=("exact", "mixed", "noisy"))
    for column, epsilon in zip(model.columns[-3:], (3, 1, 2.5), strict=True):
        column.epsilon = epsilon
    model.partners[2].snapshots.add(id="later", as_of="2026-01-31", rows=1200, tested=30, held=20)
    page = Page.of(model)
    exact, mixed, noisy = map(words, page.root.iterfind(".//*[@class='party disclosed-by-passive']"))
    assert "carried no noise" in exact
    assert "1 of 2 columns carried noise, with epsilon 3 a column" in mixed and "no such bound" in mixed
    assert "epsilon 1 to 2.5 a column" in noisy and "adds up to 3.5" in noisy
    assert page.rows("disclosure")[-2:] == [
        ["5eed undated", "50,000", "9,900", "7,900"],
        ["later 2026-01-31", "1,200", "30", "20"],
    ]
