"""Data sets, and the names under which their columns are published."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from hedgerow_common.errors import InputError, NotFoundError
from hedgerow_common.tables.values.columns import name_key
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_passive.data_sets import cut_table, snapshots
from hedgerow_passive.data_sets.disclosure import resolve
from hedgerow_passive.data_sets.snapshots import Snapshot
from hedgerow_passive.store.state import State

_NAME_LENGTH = 100
_DESCRIPTION_LENGTH = 200


@dataclass(frozen=True)
class DataSet:
    name: str
    id_column: str
    id_rule: IdRule
    erasures: int
    cut_tables: tuple[str, ...]  # all that are served, oldest first

    @property
    def cut_table(self) -> str:
        """The one that new models are trained on."""
        return self.cut_tables[-1]


def names(state: State) -> list[str]:
    return [row[0] for row in state.database.all("SELECT name FROM data_sets ORDER BY name")]


def get(state: State, name: str) -> DataSet:
    rows = state.database.all(
        """SELECT id_column, id_rule, erasures, id FROM data_sets JOIN cut_tables ON data_set = name
           WHERE name = ? ORDER BY position""",
        name,
    )
    if not rows:
        known = ", ".join(names(state)) or "none"
        raise NotFoundError(f"There is no data set {name} (data sets: {known}). Add it with `hedgerow dataset add`.")
    id_column, id_rule, erasures, _ = rows[0]
    return DataSet(name, id_column, IdRule(id_rule), erasures, tuple(row["id"] for row in rows))


def stored_snapshots(state: State, data_set: DataSet) -> list[Snapshot]:
    """Under every cut table, with those that are kept for a rollback."""
    return [snapshot for one in data_set.cut_tables for snapshot in snapshots.stored(state, one)]


def can_serve(state: State) -> bool:
    """False if there are data sets, and the files of every one are lost."""
    current = [snapshots.served(state, get(state, name).cut_table)[-1:] for name in names(state)]
    return not current or any(snapshot.is_whole for one in current for snapshot in one)


def remove(state: State, name: str) -> None:
    """Delete its snapshots, cut tables and grants. Its block list and audit records stay."""
    with snapshots.changing(state):
        state.database.run("DELETE FROM data_sets WHERE name = ?", get(state, name).name)


def published(state: State, data_set: DataSet, cut_table_id: str) -> list[tuple[str, str]]:
    """Each column's name and description, as peers see them."""
    rows = state.database.all("SELECT column_key, name, description FROM published WHERE data_set = ?", data_set.name)
    chosen = {key: (name, description) for key, name, description in rows}
    columns = [chosen.get(name_key(name), ("", "")) for name in cut_table.load(state, cut_table_id).names]
    return [(name or f"column_{number}", description or "") for number, (name, description) in enumerate(columns)]


def column_names(state: State, name: str) -> list[str]:
    return cut_table.load(state, get(state, name).cut_table).names


def publish(
    state: State, name: str, public_names: Mapping[str, str | None], descriptions: Mapping[str, str | None]
) -> None:
    """Publish columns under the names given: None for a column's own name, and "" to hide it again."""
    data_set = get(state, name)
    columns = cut_table.load(state, data_set.cut_table).names
    if "all" in public_names:
        public_names = dict.fromkeys(columns) | {
            column: text for column, text in public_names.items() if column != "all"
        }
    changes = [("name", public_names, _NAME_LENGTH), ("description", descriptions, _DESCRIPTION_LENGTH)]
    with state.database.transaction():
        for field, texts, most in changes:
            for column, given in zip(resolve(texts, columns), texts.values(), strict=True):
                text = column if given is None else given
                if len(text) > most or not text.isprintable():
                    raise InputError(f"A published {field} is one line of at most {most} characters.")
                state.database.run(
                    f"INSERT INTO published (data_set, column_key, {field}) VALUES (?1, ?2, ?3) "
                    f"ON CONFLICT DO UPDATE SET {field} = ?3",
                    *(name, name_key(column), text),
                )
        for served in data_set.cut_tables:
            used = Counter(name_key(public) for public, _ in published(state, data_set, served))
            repeated, count = used.most_common(1)[0]
            if count > 1:
                raise InputError(f"Two columns would be published as {repeated!r}. Give each a name of its own.")
