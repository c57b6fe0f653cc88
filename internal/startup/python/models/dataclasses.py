MISSING = object()


class Field(unknown):
    def __init__(self, default=MISSING, default_factory=MISSING, init=True, **named):
        self.default, self.default_factory, self.init = default, default_factory, init


field = Field


def _prepare(cls, init):
    fields = dict(getattr(cls, "__dataclass_fields__", {}))
    for name, kind in cls.__dict__.get("__annotations__", {}).items():
        if kind not in ("ClassVar", "KW_ONLY"):
            default = cls.__dict__.get(name, MISSING)
            fields[name] = default if native.is_true(type(default) is Field) else Field(default)
            if native.is_true(type(default) is Field):
                setattr(cls, name, unknown if default.default is MISSING else default.default)
    def initialise(self, *args, **named):
        given = {**dict(zip([name for name in fields if fields[name].init], args)), **named}
        for name, one in fields.items():
            if name in given:
                self.__dict__[name] = given[name]
            elif one.default_factory is not MISSING:
                self.__dict__[name] = one.default_factory()
            else:
                self.__dict__[name] = unknown if one.default is MISSING else one.default
        if native.is_true(hasattr(self, "__post_init__")):
            self.__post_init__()
    cls.__dataclass_fields__, cls.__eq__ = fields, cls.__dict__.get("__eq__", unknown)
    if init and "__init__" not in cls.__dict__:
        cls.__init__ = initialise
    return cls


def dataclass(cls=None, /, init=True, **named):
    return (lambda cls: _prepare(cls, init)) if cls is None else _prepare(cls, init)
