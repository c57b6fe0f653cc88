class Namespace:
    def __init__(self, **named):
        self.__dict__.update(named)


class ArgumentParser(unknown):
    """Options get their defaults, or the simple values that the command line gives them. All else is unknown."""
    def __init__(self, *others, parents=(), **named):
        self._options, self._defaults, self._is_simple = {}, {}, not parents
    def add_argument(self, *flags, dest=None, action="store", default=None, type=str, nargs=None, **named):
        long = [flag for flag in flags if flag.startswith("--")]
        dest = dest or (long or flags)[0].lstrip("-").replace("-", "_")
        if not flags[0].startswith("-"):
            default = unknown
        elif default is None and action in ("store_true", "store_false"):
            default = action == "store_false"
        elif isinstance(default, str) and type is not str:
            default = type(default)
        self._defaults.setdefault(dest, default)
        for flag in flags:
            self._options[flag] = dest, action if nargs is None else "other", type
        return unknown
    def add_argument_group(self, *others, **named):
        return self
    add_mutually_exclusive_group = add_argument_group
    def add_subparsers(self, *others, **named):
        self._is_simple = False
        return unknown
    def set_defaults(self, **named):
        self._defaults.update(named)
    def parse_args(self, args=None, namespace=None):
        words = native.argv[1:] if args is None else list(args)
        if not self._is_simple or namespace is not None or not native.is_known(len(words)):
            return unknown
        values = Namespace(**self._defaults)
        native.forget(values)
        for at, word in enumerate(words):
            flag, joined, text = word.partition("=")
            if flag not in self._options:
                if flag.startswith("-"):  # shortened, or run together with others
                    return unknown
                continue
            dest, action, kind = self._options[flag]
            if action == "store":
                setattr(values, dest, kind(text if joined else words[at + 1]))
            else:
                setattr(values, dest, {"store_true": True, "store_false": False}.get(action, unknown))
        return values
    def parse_known_args(self, args=None, namespace=None):
        return self.parse_args(args, namespace), unknown
    def error(self, message):
        native.exit(2)
