def attrgetter(name, *more):
    def get(value):
        for part in name.split("."):
            value = getattr(value, part)
        return value
    return unknown if more else get


def itemgetter(key, *more):
    return unknown if more else lambda value: value[key]


def getitem(value, key):
    return value[key]
