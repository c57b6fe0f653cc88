from pathlib import Path


class PackageNotFoundError(ModuleNotFoundError):
    pass


class EntryPoint(unknown):
    def __init__(self, name, value, group):
        self.name, self.value, self.group = name, value, group
    def load(self):
        module, _, attribute = self.value.partition("[")[0].partition(":")
        found = native.import_module(module.strip())
        for part in attribute.strip().split(".") if attribute else ():
            found = getattr(found, part)
        return found


class EntryPoints(tuple):
    def select(self, **wanted):
        return EntryPoints(point for point in self if all(getattr(point, key) == value for key, value in wanted.items()))
    def get(self, group, default=None):
        return self.select(group=group) or default
    def __getitem__(self, name):
        return {point.name: point for point in self}[name]
    names = property(lambda self: {point.name for point in self})


def entry_points(**wanted):
    return EntryPoints(EntryPoint(*point) for point in native.entry_points(wanted.get("group"))).select(**wanted)


_installed = {}


class Distribution(unknown):
    def __init__(self, name, version, folder):
        self.name, self.version, self._folder = name, version, folder
    def __bool__(self):
        return True
    def locate_file(self, path):
        return Path(self._folder, path)


def distribution(distribution_name):
    key = distribution_name.lower().replace("-", "_").replace(".", "_")
    if key not in _installed:
        _installed.update(native.distributions())
    if key not in _installed:
        raise PackageNotFoundError(distribution_name)
    return Distribution(*_installed[key])


def version(distribution_name):
    return distribution(distribution_name).version


def metadata(distribution_name):
    return distribution(distribution_name).metadata


def files(distribution_name):
    return distribution(distribution_name).files


def requires(distribution_name):
    return distribution(distribution_name).requires
