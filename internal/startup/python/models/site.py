def addsitedir(folder, known_paths=None):
    native.add_site(folder)


def getsitepackages(prefixes=None):
    return list(native.sites)


def getusersitepackages():
    return native.environ.get("HOME", "/") + "/.local/lib/python%d.%d/site-packages" % native.version


USER_SITE = getusersitepackages()
