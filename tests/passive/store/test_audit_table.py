import pytest

from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_passive.store.audit_table import Record
from hedgerow_passive.store.passive_store import PassiveStore
from tests.support.parties import World


@pytest.fixture
def audit(tmp_path):
    return PassiveStore(World(tmp_path).party("passive", "shop").home).audit


def found(audit, numbers=None, peer=None, since="", last=None):
    return [record for page in audit.pages(numbers, peer, since, last) for record in page]


def test_records_with_one_fold_are_counted_in_the_first(audit):
    record = Record("2027-01-01T00:00:00Z", "bank", "ListDataSets")
    assert [audit.add(record, fold) for fold in (None, None, "a", "a", "b", "a")] == [1, 2, 3, 3, 4, 3]
    assert [one.requests for one in found(audit)] == [1, 1, 3, 1]


def test_each_condition_narrows_the_records(audit):
    assert found(audit) == []
    records = [Record(f"2027-01-0{day}T00:00:00Z", peer, "Evaluate") for day in (1, 2) for peer in ("bank", "telco")]
    for record in records:
        audit.add(record, None)
    assert found(audit, peer="bank") == records[::2]
    assert found(audit, since="2027-01-02") == records[2:]
    assert found(audit, peer="bank", last=1) == [records[2]]
    assert found(audit, numbers=[2, *range(10, 300_000)]) == [records[1]]
    assert found(audit, numbers=[]) == []


def test_a_person_is_found_only_under_the_id_rule_of_the_disclosure(audit):
    person = bytes(range(16))
    audit.add_disclosure(7, IdRule.EXACT, b"\xff" * 16 + person)
    assert audit.disclosing({IdRule.EXACT: person}) == [7]
    assert audit.disclosing({IdRule.DIGITS: person}) == audit.disclosing({}) == []
