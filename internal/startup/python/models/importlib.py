import_module = native.import_module


def reload(module):
    return module
