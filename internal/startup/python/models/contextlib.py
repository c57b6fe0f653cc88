class ContextDecorator:
    def _recreate_cm(self):
        return self
    def __call__(self, function):
        def decorated(*args, **named):
            with self._recreate_cm():
                return function(*args, **named)
        return decorated


class _GeneratorContextManager(ContextDecorator):
    def __init__(self, function, args, named):
        self._managing, self._again = function(*args, **named), (function, args, named)  # a with statement knows the first by its name
    def _recreate_cm(self):
        return _GeneratorContextManager(*self._again)
    def __enter__(self):
        return next(self._managing, unknown)
    def __exit__(self, *error):
        pass
    __aenter__, __aexit__ = __enter__, __exit__


def contextmanager(function):
    def manager(*args, **named):
        return _GeneratorContextManager(function, args, named)
    manager.__wrapped__ = function
    return manager


asynccontextmanager = contextmanager


@contextmanager
def suppress(*errors):
    try:
        yield
    except errors:
        pass


@contextmanager
def nullcontext(enter_result=None):
    yield enter_result


closing = nullcontext


class AbstractContextManager:
    def __enter__(self):
        return self


class ExitStack(unknown, AbstractContextManager):
    def enter_context(self, manager):
        return manager.__enter__()
