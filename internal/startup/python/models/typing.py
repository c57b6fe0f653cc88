TYPE_CHECKING = False


class Generic:
    pass


class Protocol:
    pass


def cast(kind, value):
    return value


def overload(function):
    return function


final = override = runtime_checkable = no_type_check = overload


class NamedTuple(tuple):
    def __init_subclass__(cls, **named):
        from collections import _add_fields
        fields = list(cls.__dict__.get("__annotations__", ()))
        if fields:
            _add_fields(cls, fields, {name: cls.__dict__[name] for name in fields if name in cls.__dict__})


class TypedDict(dict):
    pass


def NewType(name, kind):
    return overload
