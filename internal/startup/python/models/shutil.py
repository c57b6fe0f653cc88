def which(cmd, mode=None, path=None):
    return native.which(cmd) if path is None else unknown


def copy(source, target, *others, **named):
    native.made(target)
    return unknown


copy2 = copyfile = copytree = move = copy
