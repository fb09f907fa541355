"""What each side can infer from what it receives, and what noise costs.

python -m benchmarks.leakage DATA_FOLDER
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score, roc_auc_score

import tests.support
from benchmarks.federation import federation
from benchmarks.public_data import SETS, as_numbers
from hedgerow_common.psi import digests
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_common.tables.values.ids import digest_id
from hedgerow_common.v1.split_service_pb2 import GetSplitSetsRequest
from hedgerow_common.v1.split_service_pb2_grpc import SplitServiceStub
from tests.support import raw

NAMES = ["Taiwan credit", "Home equity", "Telco churn"]
KNOWN = 200
DRAWS = 10
TREES = 30
DISCLOSURES = {
    "8 buckets": ["--buckets", 8],
    "16 buckets": ["--buckets", 16],
    "32 buckets (default)": [],
    **{f"32 buckets, epsilon {epsilon}": ["--epsilon", epsilon] for epsilon in (8, 4, 2)},
}


def in_digest_order(table):
    named = digests.from_bytes(b"".join(digest_id(one, IdRule.EXACT) for one in table["id"]))
    order = digests.order(named)
    return table.iloc[order].reset_index(drop=True), named[order]


def node_membership(record, rows):
    """A column for each node that the partner was asked about, with a 1 for each of its rows."""
    counts, members = [np.array([rows])], [np.arange(rows)]
    for line in record.read_text().splitlines():
        if line.split()[0].endswith("GetSplitSets"):
            info = GetSplitSetsRequest.FromString(bytes.fromhex(line.rpartition(" ")[2])).node_info
            counts.append(np.frombuffer(info.row_counts, "<u4"))
            members.append(np.frombuffer(info.rows, "<u4"))
    starts, members = np.cumulative_sum(np.concatenate(counts), include_initial=True), np.concatenate(members)
    return sparse.csc_array((np.ones(len(members)), members.astype(np.int32), starts.astype(np.int32))).tocsr()


def inferred_labels(own, nodes, labels):
    """AUC on the other rows: from the partner's columns, from what it received, and from their mean rank."""
    results = []
    for seed in range(DRAWS):
        known = np.random.default_rng(seed).permutation(len(labels)) < KNOWN
        forest = RandomForestClassifier(200, min_samples_leaf=3, random_state=seed).fit(own[known], labels[known])
        linear = LogisticRegression(C=0.03).fit(nodes[known], labels[known])
        guesses = pd.DataFrame(
            {"own": forest.predict_proba(own[~known])[:, 1], "nodes": linear.decision_function(nodes[~known])}
        )
        guesses["both"] = guesses.rank().mean(axis=1)
        results.append([roc_auc_score(labels[~known], guesses[name]) for name in guesses])
    return np.mean(results, axis=0)


def label_leakage(parties, folder):
    partner, record = parties.partners[0], parties.world.folder / "record"
    partner.stop()
    partner.start(env={"PYTHONPATH": os.fspath(Path(tests.support.__path__[0], "recording")), "RECORD_TO": str(record)})
    print("| data set | its own columns | received under `root` | received under `per-node` | that and its columns |")
    print("|---|--:|--:|--:|--:|")
    for name in NAMES:
        split = SETS[name](folder)
        own, labels = (
            as_numbers(in_digest_order(split.partners[0])[0]),
            in_digest_order(split.lender)[0]["label"].to_numpy(),
        )
        found = {}
        with parties.sharing(split.partners) as partners:
            for exchange in ("root", "per-node"):
                record.write_text("")
                parties.train(split.lender, partners, exchange=exchange, trees=TREES)
                found[exchange] = inferred_labels(own, node_membership(record, len(labels)), labels)
        cells = [*found["root"][:2], *found["per-node"][1:]]
        print(f"| {name} | " + " | ".join(f"{auc:.3f}" for auc in cells) + " |", flush=True)
    partner.stop()
    partner.start()


def received_buckets(parties, data_set, people):
    with raw.channel(parties.partners[0], raw.peer_certificate(parties.bank)) as channel:
        stub = SplitServiceStub(channel)
        described = raw.describe(stub, data_set)
        selection = {
            "data_set": data_set,
            "cut_table": described.cut_table,
            "columns": [c.number for c in described.columns],
        }
        replies = stub.GetSplitSets(iter([GetSplitSetsRequest(selection=selection, rows=people.tobytes())]))
        return np.frombuffer(b"".join(reply.buckets for reply in replies), np.uint8).reshape(-1, len(people))


def reconstruction(values, buckets):
    """Knowing some people's values, guess each other person's as the median of the known ones in their bucket.

    Gives R² on ranks, and the share guessed to within a tenth.
    """
    results = []
    for seed in range(DRAWS):
        known = np.random.default_rng(seed).permutation(len(values)) < KNOWN
        medians = pd.Series(values[known]).groupby(buckets[known]).median()
        guess = pd.Series(buckets[~known]).map(medians).fillna(np.median(values[known])).to_numpy()
        true, ranks = values[~known], np.sort(values)
        results.append(
            [
                r2_score(ranks.searchsorted(true), ranks.searchsorted(guess)),
                np.mean(abs(guess - true) <= 0.1 * abs(true)),
            ]
        )
    return np.mean(results, axis=0)


def value_leakage(parties, folder):
    """Reconstruction is of Taiwan credit's twelve amounts of money. Accuracy is the default forest's."""
    print("| disclosure | rank R² | guessed within 10% | " + " | ".join(f"AUC, {name}" for name in NAMES) + " |")
    print("|---|--:|--:|" + "--:|" * len(NAMES))
    splits, alone = [SETS[name](folder) for name in NAMES], {}
    for disclosure, options in DISCLOSURES.items():
        aucs = []
        for name, split in zip(NAMES, splits, strict=True):
            with parties.sharing(split.partners, *options) as partners:
                models = [
                    parties.train(split.lender, partners, holdout=0.2, baseline=True, seed=seed) for seed in range(3)
                ]
                aucs.append(np.mean([model.metrics["auc"] for model in models]))
                alone[name] = np.mean([model.baseline_metrics["auc"] for model in models])
                if name == NAMES[0]:
                    table, people = in_digest_order(split.partners[0])
                    columns = sorted(table.columns.drop("id"), key=str.casefold)
                    received = zip(columns, received_buckets(parties, partners[0].split("/")[1], people), strict=True)
                    rank, close = np.mean(
                        [reconstruction(table[c].to_numpy(), b) for c, b in received if "AMT" in c], axis=0
                    )
        print(
            f"| {disclosure} | {rank:.3f} | {close:.0%} | " + " | ".join(f"{auc:.3f}" for auc in aucs) + " |",
            flush=True,
        )
    print("| nothing (the baseline) | | | " + " | ".join(f"{auc:.3f}" for auc in alone.values()) + " |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    with federation() as parties:
        label_leakage(parties, folder)
        print()
        value_leakage(parties, folder)


if __name__ == "__main__":
    main()
