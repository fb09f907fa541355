import hashlib

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hedgerow_common.errors import InputError
from hedgerow_common.tables.values import ids
from hedgerow_common.tables.values.id_rules import IdRule


def check_agreement(column, rule):
    digests, present = ids.digest_ids(column, rule)
    expected = [ids.digest_id(id or "", rule) for id in column.to_pylist()]
    assert present.tolist() == [digest is not None for digest in expected]
    assert digests.tobytes() == b"".join(digest or bytes(16) for digest in expected)


@pytest.mark.parametrize(
    ("rule", "id", "normal"),
    [
        (IdRule.EXACT, " 00123\t", "00123"),
        (IdRule.EXACT, "\u3000\uff21b \uff11\u00a0", "Ab 1"),
        (IdRule.EXACT, "e\u0301", "\u00e9"),
        (IdRule.LOWER, " Ann@Example.ORG", "ann@example.org"),
        (IdRule.DIGITS, "+44 (0)20-7946", "440207946"),
        (IdRule.DIGITS, "\u0660\u0667-\uff19", "079"),
    ],
)
def test_a_digest_is_the_hash_of_the_normal_form(rule, id, normal):
    assert ids.digest_id(id, rule) == hashlib.blake2b(normal.encode(), digest_size=16).digest()


def test_blank_ids_have_no_digest():
    assert ids.digest_id(" \u3000\n", IdRule.EXACT) is None
    assert ids.digest_id("n/a", IdRule.DIGITS) is None


texts = st.none() | st.text(max_size=6) | st.text(" \t\x1c\x00aZ09-\u00a0\u0130\uff11", max_size=6)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.lists(texts, max_size=6), max_size=3),
    st.sampled_from(IdRule),
    st.sampled_from([pa.string(), pa.large_string(), pa.string_view()]),
    st.integers(0, 2),
)
def test_a_column_agrees_with_single_ids(chunks, rule, kind, skipped):
    check_agreement(pa.chunked_array(chunks, kind)[skipped:], rule)


@pytest.mark.parametrize("rule", IdRule)
def test_every_ascii_character_agrees_across_tasks(rule, monkeypatch):
    monkeypatch.setattr(ids, "_ROWS_A_TASK", 50)
    column = [form.format(chr(code)) for code in range(128) for form in ("{0}", "{0}7{0}x{0}", "{0}" * 300)]
    check_agreement(pa.chunked_array([column]), rule)


def test_invalid_utf8_is_refused():
    with pytest.raises(InputError, match="UTF-8"):
        ids.digest_ids(pa.chunked_array([pa.array([b"\xff"]).view(pa.string())]), IdRule.EXACT)


@pytest.mark.parametrize("rule", IdRule)
def test_words_for_missing_are_blank_ids(rule):
    words = ["NULL", " null ", "nUlL", "N/A", "nan", "None", "\\N", "-", "?", "Unknown", "(blank)", "\uff2e\uff21"]
    every = [*words, "0", "null1", "-1"]
    expected = [False] * len(words) + [True] * 3
    assert ids.digest_ids(pa.chunked_array([every]), rule)[1].tolist() == expected
    assert [ids.digest_id(one, rule) is not None for one in every] == expected
