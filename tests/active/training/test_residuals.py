import numpy as np
import pyarrow as pa
import pytest

from hedgerow_active.exchanges.people import in_table
from hedgerow_active.training import residuals
from hedgerow_active.training.completion import completed
from hedgerow_active.training.row_choice import held_out
from hedgerow_active.values.settings import TrainSettings
from hedgerow_common.rpc.streams import arrow_pieces
from hedgerow_common.tables.values.id_rules import IdRule
from tests.active.training.books import Book
from tests.support.tables import replaced

BOOK = Book(4000, bad_rate=0.3)
PEOPLE = in_table(BOOK.loans["id"], IdRule.EXACT)


def settings_with(**changes):
    return completed(TrainSettings("credit", "id", "bad", ("shop/set",), **changes))


IS_HELD_OUT = held_out(PEOPLE, None, settings_with())


@pytest.fixture
def of(tmp_path, monkeypatch):
    """Each row's residuals, with the rounding fixed."""
    monkeypatch.setattr(residuals, "_SECONDS", 1e-3)
    monkeypatch.setattr(residuals.noise, "uniform", lambda count: np.random.default_rng(0).random(count))

    def run(loans, **changes):
        (tmp_path / "upload").write_bytes(b"".join(arrow_pieces(loans.to_batches())))
        rows = np.arange(len(loans))
        return residuals.Residuals(tmp_path / "upload", settings_with(**changes)).of(PEOPLE, rows, rows, len(rows))

    return run


def test_they_keep_what_our_columns_lack_and_little_of_what_they_explain(of):
    (found,) = of(BOOK.loans)
    assert np.abs(found).max() == 7
    assert np.corrcoef(found, BOOK.hidden.sum(axis=0))[0, 1] > 0.3
    assert np.corrcoef(found, BOOK.own[0])[0, 1] < 0.5 * np.corrcoef(BOOK.bad, BOOK.own[0])[0, 1]


def test_held_out_labels_play_no_part(of):
    found = of(BOOK.loans)
    assert not found[0, IS_HELD_OUT].any()
    assert (of(replaced(BOOK.loans, bad=(BOOK.bad ^ IS_HELD_OUT) * 1)) == found).all()


def test_rows_without_a_label_or_weight_or_after_the_day_are_neutral(of):
    row = np.arange(4000)
    loans = replaced(BOOK.loans, bad=pa.array(BOOK.bad * 1, mask=row % 3 == 0).to_pylist())
    loans = loans.append_column("weight", pa.array(row % 5))
    loans = loans.append_column("day", pa.array(np.datetime64("2020-01-01") + row // 100))
    (found,) = of(loans, weight_column="weight", date_column="day", holdout_after="2020-01-30")
    is_neutral = (row % 3 == 0) | (row % 5 == 0) | (row >= 3000)
    assert not found[is_neutral].any()
    assert found[~is_neutral & BOOK.bad].min() > 0


@pytest.mark.parametrize("unit", [1e-300, 1, 1e300])
def test_amounts_of_any_size_and_an_outlier_leave_the_others_their_bits(of, unit):
    amounts = BOOK.risk * unit
    amounts[np.flatnonzero(~IS_HELD_OUT)[0]] = 200 * unit
    (found,) = of(replaced(BOOK.loans, bad=amounts))
    assert np.corrcoef(found[~IS_HELD_OUT], BOOK.hidden.sum(axis=0)[~IS_HELD_OUT])[0, 1] > 0.8


def test_each_class_but_the_first_has_residuals(of):
    grades = np.digitize(BOOK.hidden[0], [-1, 0, 1])
    found = of(replaced(BOOK.loans, bad=np.array(list("ABCD"))[grades]))
    assert [(row[~IS_HELD_OUT] > 3).tolist() for row in found] == [
        (grades[~IS_HELD_OUT] == number).tolist() for number in (1, 2, 3)
    ]


def test_a_table_with_no_column_of_our_own(of):
    (found,) = of(BOOK.loans.select(["id", "bad"]))
    assert ((found > 0) == (BOOK.bad & ~IS_HELD_OUT)).all()
