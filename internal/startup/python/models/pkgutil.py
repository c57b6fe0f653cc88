from collections import namedtuple

ModuleInfo = namedtuple("ModuleInfo", ["module_finder", "name", "ispkg"])


def iter_modules(path=None, prefix=""):
    for folder in unknown if path is None else path:
        for file in native.listdir(folder) if native.kind(folder) == "folder" else ():
            name, _, ending = file.partition(".")
            is_package = native.kind(native.join(folder, file, "__init__.py")) == "file"
            if is_package or name != "__init__" and (ending == "py" or file.endswith(".so")):
                yield ModuleInfo(unknown, prefix + name, is_package)


def extend_path(path, name):
    others = [native.join(folder, *name.split(".")) for folder in native.path]
    return [*path, *(folder for folder in others if folder not in path and native.kind(folder) == "folder")]


def resolve_name(name):
    module, _, attribute = name.partition(":")
    found = native.import_module(module) if attribute else unknown
    for part in attribute.split("."):
        found = getattr(found, part)
    return found
