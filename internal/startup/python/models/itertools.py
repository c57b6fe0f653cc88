def chain(*parts):
    for part in parts:
        yield from part


chain.from_iterable = lambda parts: (item for part in parts for item in part)


def product(*columns, **named):
    rows = [()] if not named else unknown
    for column in columns:
        items = list(column)
        rows = [(*row, item) for row in rows for item in items]
    return rows
