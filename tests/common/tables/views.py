"""Tables as plain values to compare, and small files to read."""

from hedgerow_common.tables.values.columns import name_key

CSV = """id,rate,grade,active,since,country
13800000001,0.1234567890123,1.0,True,2024-01-31,NA
13800000002,1e-12,2.5,FALSE,2024-02-01 10:30:00,DE
,,,,,FR
"""


def values(column):
    return [None if value != value else value for value in column.to_pylist()]


def content(table):
    return {"id": values(table.ids)} | {name_key(name): values(column) for name, column in table.features.items()}


def one_column(cells, separator=",", name="x"):
    return f"id{separator}{name}\n" + "".join(f'c{row}{separator}"{cell}"\n' for row, cell in enumerate(cells))
