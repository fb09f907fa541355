"""Tables as plain values to compare, and files of one column."""

from hedgerow_common.tables.values.columns import name_key


def values(column):
    return [None if value != value else value for value in column.to_pylist()]


def content(table):
    return {"id": values(table.ids)} | {name_key(name): values(column) for name, column in table.features.items()}


def one_column(cells, separator=",", name="x"):
    return f"id{separator}{name}\n" + "".join(f'c{row}{separator}"{cell}"\n' for row, cell in enumerate(cells))
