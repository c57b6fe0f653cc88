import types


def isclass(value):
    return isinstance(value, type)


def ismodule(value):
    return isinstance(value, types.ModuleType)


def isfunction(value):
    return isinstance(value, types.FunctionType)


def getfile(value):
    return value.__file__ if ismodule(value) else unknown


def getmembers(value, predicate=None):
    members = [(name, getattr(value, name)) for name in dir(value)]
    return [member for member in members if predicate is None or predicate(member[1])]
