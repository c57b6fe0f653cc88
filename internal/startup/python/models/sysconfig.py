def get_paths(*args, **named):
    site = native.sites[0] if len(native.sites) == 1 else unknown
    paths = {"stdlib": native.stdlib(), "purelib": site, "platlib": site}
    native.forget(paths)
    return paths


def get_path(name, *args, **named):
    return get_paths().get(name)


def get_config_var(name):
    return native.suffixes[0] if name == "EXT_SUFFIX" else unknown


def get_platform():
    return "linux-" + native.machine()
