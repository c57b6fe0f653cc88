def copy(value):
    if native.is_true(type(value) in (dict, list, set)):
        return value.copy()
    return value if native.is_true(isinstance(value, (str, int, tuple, type(None)))) else unknown


def deepcopy(value, memo=None):
    if native.is_true(type(value) is dict):
        return {key: deepcopy(item) for key, item in value.items()}
    return [deepcopy(item) for item in value] if native.is_true(type(value) is list) else copy(value)
