import types


def run_module(mod_name, *others, **named):
    return native.run_module(mod_name)


def run_path(path_name, init_globals=None, run_name="<run_path>"):
    module = types.ModuleType(run_name)
    native.run_file(module, path_name)
    return vars(module)
