sep, pathsep, curdir, pardir, extsep, altsep = "/", ":", ".", "..", ".", None
join, split, normpath, normcase = native.join, native.split, native.normpath, native.fspath


def abspath(name):
    return normpath(native.absolute(name))


def realpath(name, **named):
    return native.realpath(name)


def dirname(name):
    return split(name)[0]


def basename(name):
    return split(name)[1]


def exists(name):
    return native.kind(name) is not None


def isfile(name):
    return native.kind(name) == "file"


def isdir(name):
    return native.kind(name) == "folder"


def isabs(name):
    return native.fspath(name).startswith("/")


def splitext(name):
    name = native.fspath(name)
    stem, dot, ending = basename(name).rpartition(".")
    return (name[:-len(ending) - 1], dot + ending) if stem else (name, "")


def expanduser(name):
    name = native.fspath(name)
    return native.environ.get("HOME", "/") + name[1:] if name.startswith("~") else name


def expandvars(name):
    return unknown if "$" in native.fspath(name) else name


lexists = exists
