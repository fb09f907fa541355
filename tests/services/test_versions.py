import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hedgerow_common.errors import ConflictError, DeniedError, InputError, NotFoundError, StorageError
from tests.support.market import fresh_name
from tests.support.parties import eventually
from tests.support.tables import as_rows


def versions(market, count, **options):
    name = fresh_name()
    return name, [market.train(name=name, seed=seed, **options) for seed in range(count)]


def live(market, name):
    return market.client.describe(name).model.partition("@")[2]


def test_the_first_version_goes_live_and_later_ones_wait(market):
    name, models = versions(market, 3)
    assert [(model.model, model.live) for model in models] == [
        (f"{name}@1", True),
        (f"{name}@2", False),
        (f"{name}@3", False),
    ]
    seen = []
    for command in (["promote", f"{name}@3"], ["promote", f"{name}@2"], ["rollback", name], ["rollback", name]):
        market.bank.run("model", *command)
        seen.append(live(market, name))
    assert seen == ["3", "2", "3", "1"]
    with pytest.raises(ConflictError, match="No stored version was live before"):
        market.client.rollback(name)
    assert [row["live"] for row in market.bank.json("model", "list") if name in row["model"]] == [True, False, False]


def test_promotion_checks_the_grant_and_the_cut_table(market):
    data_set = market.share()
    name, _ = versions(market, 2, partners=[f"shop/{data_set}"])
    market.shop.run("peer", "grant", "bank", "--dataset", data_set, "--columns", "plan")
    with pytest.raises(DeniedError, match=f"{name}@2 cannot go live. shop: .* lacks a column"):
        market.client.promote(f"{name}@2")
    market.shop.run("dataset", "update", data_set, market.file(), "--new-cuts")
    market.shop.run("dataset", "retire", data_set)
    with pytest.raises(ConflictError, match=f"{name}@2 cannot go live. shop: The cut table"):
        market.client.promote(f"{name}@2")
    assert live(market, name) == "1"
    assert {check["subject"]: check["finding"] for check in market.bank.json("doctor")}[f"{name}@1"] == "cannot score"


def test_no_request_fails_during_promotion_and_rollback(market):
    name, models = versions(market, 2)
    rows, done, answered = as_rows(market.loans[:5]), threading.Event(), []
    expected = {model.model: market.client.predict_rows(model.model, rows) for model in models}

    def call():
        while not done.is_set():
            response = market.client.predict_rows(name, rows)
            answered.append(response.model)
            assert response == expected[response.model]

    with ThreadPoolExecutor(4) as pool:
        callers = [pool.submit(call) for _ in range(4)]
        try:
            for change in [lambda: market.client.promote(f"{name}@2"), lambda: market.client.rollback(name)] * 4:
                now = change()
                eventually(lambda now=now: answered[-1:] == [now], 10)
        finally:
            done.set()
    assert [caller.result() for caller in callers] == [None] * 4


def test_deleted_numbers_are_never_used_again(market):
    name, _ = versions(market, 2)
    with pytest.raises(ConflictError, match="is live"):
        market.bank.run("model", "delete", f"{name}@1")
    with pytest.raises(InputError, match="--all"):
        market.bank.run("model", "delete", name)
    market.bank.run("model", "delete", f"{name}@2")
    assert market.train(name=name).model == f"{name}@3"
    market.bank.run("model", "delete", name, "--all")
    for reference in (name, f"{name}@1", f"{name}@0", f"{name}@x", ""):
        with pytest.raises(NotFoundError):
            market.client.describe(reference)
    again = market.train(name=name)
    assert (again.model, again.live) == (f"{name}@4", True)


def test_an_imported_model_scores_as_the_exported_one(market, tmp_path):
    model, name = market.train(), fresh_name()
    market.bank.run("model", "export", model.model, "--output", tmp_path / "model")
    assert market.bank.run("model", "import", tmp_path / "model", "--name", name) == f"Imported {name}@1.\n"
    assert market.scores(market.client.describe(name), fallback=True) == market.scores(model, fallback=True)
    assert market.client.import_model(tmp_path / "model") == model.model.replace("@1", "@2")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda arrays: {**arrays, "format": np.array(99)}, "format 99"),
        (lambda arrays: {**arrays, "trees.nodes": arrays["trees.nodes"] + np.uint32(10**6)}, "damaged"),
        (lambda arrays: {**arrays, "cuts": np.frombuffer(b"[]", np.uint8)}, "damaged"),
        (lambda arrays: {**arrays, "description": np.array([print], object)}, "damaged"),
        (lambda arrays: {**arrays, "profile.score_edges": np.zeros((2, 2))}, "damaged"),
        (lambda arrays: {"other": np.zeros(1)}, "not a model"),
    ],
)
def test_an_altered_file_is_not_imported(market, tmp_path, change, message):
    market.client.export_model(market.train().model, tmp_path / "model")
    with np.load(tmp_path / "model") as arrays:
        np.savez(tmp_path / "altered.npz", **change(dict(arrays)))
    with pytest.raises(StorageError, match=message):
        market.client.import_model(tmp_path / "altered.npz")
