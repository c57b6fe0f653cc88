def glob(pathname, root_dir=None, **named):
    return native.glob(pathname) if root_dir is None else unknown


iglob = glob


def escape(name):
    return native.fspath(name)
