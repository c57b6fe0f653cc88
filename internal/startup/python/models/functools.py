def update_wrapper(wrapper, wrapped, *others, **named):
    if not native.is_known(wrapper):  # it was made by code that is not followed
        return wrapped
    wrapper.__name__, wrapper.__wrapped__ = getattr(wrapped, "__name__", unknown), wrapped
    return wrapper


def wraps(wrapped, *others, **named):
    return lambda wrapper: update_wrapper(wrapper, wrapped)


def cache(function):
    """Running the function again loads nothing new, but a call without arguments often makes the one instance of something."""
    results = []
    def cached(*args, **named):
        if args or named:
            return function(*args, **named)
        if not results:
            results.append(function())
        return results[0]
    cached.cache_clear, cached.cache_info = results.clear, unknown
    return update_wrapper(cached, function)


def lru_cache(maxsize=128, typed=False):
    return cache(maxsize) if native.is_true(callable(maxsize)) else cache


class partial:
    def __init__(self, func, /, *args, **keywords):
        self.func, self.args, self.keywords = func, args, keywords
    def __call__(self, /, *args, **keywords):
        return self.func(*self.args, *args, **{**self.keywords, **keywords})


def partialmethod(func, /, *args, **keywords):
    return lambda self, *more, **named: func(self, *args, *more, **{**keywords, **named})


class cached_property:
    def __init__(self, func):
        self.func, self.attrname = func, getattr(func, "__name__", unknown)
    def __set_name__(self, owner, name):
        self.attrname = name
    def __get__(self, instance, owner=None):
        if instance is None:
            return self
        value = instance.__dict__[self.attrname] = self.func(instance)
        return value


def reduce(function, items, *first):
    items = [*first, *items]
    result = items[0]
    for item in items[1:]:
        result = function(result, item)
    return result


def singledispatch(function):
    def dispatch(*args, **named):
        return unknown
    dispatch.register = dispatch.dispatch = dispatch.registry = unknown
    return dispatch


singledispatchmethod = singledispatch


def total_ordering(cls):
    return cls
