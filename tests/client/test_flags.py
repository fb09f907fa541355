import re
from pathlib import Path

import pytest

import hedgerow_active
import hedgerow_common
import hedgerow_passive
from hedgerow.cli.flags import spelled


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("`holdout_after` needs `date`.", "--holdout-after needs --date."),
        ("`learning_rate` needs `algorithm=boosting`.", "--learning-rate needs --algorithm boosting."),
        ("Name each as `partners=PEER/DATA_SET`.", "Name each as --with PEER/DATA_SET."),
        ("Run `hedgerow renew`, and see `new_values`.", "Run `hedgerow renew`, and see `new_values`."),
    ],
)
def test_the_command_line_shows_an_option_as_its_flag(said, shown):
    assert spelled(said) == shown


@pytest.mark.parametrize("package", [hedgerow_active, hedgerow_passive, hedgerow_common])
def test_no_service_spells_a_flag(package):
    """The report is left out: it is a page for people who use the command line."""
    sources = [path for path in Path(package.__file__).parent.rglob("*.py") if path.parent.name != "v1"]
    assert sources
    assert [path.name for path in sources if re.search(r"(?<![\w-])--[a-z]{2}", path.read_text())] == []
