class Iterable:
    _registered_ = (str, bytes, tuple, list, dict, set, type(item for item in ()))


class Callable:
    _registered_ = (type, type(len), type(lambda: 0), type("".join))


class Hashable:
    _registered_ = (str, bytes, int, tuple, type(None), Callable._registered_)


class Collection(Iterable):
    _registered_ = (str, bytes, tuple, list, dict, set)


Sized = Container = Collection


class Sequence(unknown, Collection):
    _registered_ = (str, bytes, tuple, list)


class Mapping(Collection):
    _registered_ = dict
    def get(self, key, default=None):
        try:
            return self[key]
        except KeyError:
            return default
    def __contains__(self, key):
        try:
            self[key]
        except KeyError:
            return False
        return True
    def keys(self):
        return [key for key in self]
    def values(self):
        return [self[key] for key in self]
    def items(self):
        return [(key, self[key]) for key in self]


class MutableMapping(Mapping):
    _registered_ = dict
    pop = popitem = clear = unknown
    def update(self, other=(), /, **named):
        for key, value in dict(other, **named).items():
            self[key] = value
    def setdefault(self, key, default=None):
        if key not in self:
            self[key] = default
        return self[key]
