class EnumMeta(type):
    def __call__(cls, value, *names, **named):
        for member in () if names or named else cls._members_:
            if member is value or member._value_ == value:
                return member
        return unknown


EnumType = EnumMeta


class auto:
    pass


class Enum(metaclass=EnumMeta):
    name = property(lambda self: self._name_)
    value = property(lambda self: self._value_)
    def __init_subclass__(cls, **named):
        members = {}
        for name, value in cls.__dict__.items():
            if not name.startswith("_") and not native.is_true(hasattr(value, "__get__")):
                if native.is_true(isinstance(value, auto)):
                    value = name.lower() if issubclass(cls, StrEnum) else len(members) + 1
                members[name] = member = object.__new__(cls, value)
                member._name_, member._value_ = name, value
                if "__init__" in cls.__dict__ or "__new__" in cls.__dict__:
                    native.forget(member)
                setattr(cls, name, member)
        cls._members_, cls.__members__ = list(members.values()), members


class IntEnum(int, Enum):
    pass


class StrEnum(str, Enum):
    pass


Flag = IntFlag = IntEnum


def unique(cls):
    return cls
