class OrderedDict(dict):
    def move_to_end(self, key, last=True):
        pass


class defaultdict(dict):
    def __init__(self, default_factory=None, *args, **named):
        self.default_factory = default_factory
        self.update(*args, **named)
    def __missing__(self, key):
        value = self[key] = self.default_factory()
        return value


class UserDict(dict):
    def __init__(self, *args, **named):
        self.data = {}
        self.update(*args, **named)
    def __getitem__(self, key):
        return self.data[key]
    def __setitem__(self, key, value):
        self.data[key] = value
    def __contains__(self, key):
        return key in self.data
    def __iter__(self):
        return iter(self.data)
    def __len__(self):
        return len(self.data)
    def update(self, *args, **named):
        self.data.update(*args, **named)
    get = keys = values = items = pop = setdefault = copy = unknown


def _add_fields(cls, fields, defaults):
    def new(own, *args, **named):
        given = {**defaults, **dict(zip(fields, args)), **named}
        return tuple.__new__(own, [given.get(name, unknown) for name in fields])
    def replace(self, **named):
        return new(type(self), *self, **named)
    cls.__new__, cls._fields, cls._replace, cls._make = staticmethod(new), tuple(fields), replace, classmethod(lambda own, items: own(*items))
    cls._asdict, cls._field_defaults = lambda self: dict(zip(fields, self)), defaults
    for index, name in enumerate(fields):
        setattr(cls, name, property(lambda self, index=index: tuple.__getitem__(self, index)))
    return cls


def namedtuple(typename, field_names, defaults=None, **named):
    fields = field_names.replace(",", " ").split() if isinstance(field_names, str) else list(field_names)
    return _add_fields(type(typename, (tuple,), {}), fields, dict(zip(reversed(fields), reversed(defaults or ()))))
