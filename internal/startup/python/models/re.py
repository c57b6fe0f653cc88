I = IGNORECASE = 2
M = MULTILINE = 8
S = DOTALL = 16
X = VERBOSE = 64
U = UNICODE = A = ASCII = 0


class Match(unknown):
    def __init__(self, start, end, groups):
        self._span, self._groups = (start, end), groups
    def __bool__(self):
        return True
    def __getitem__(self, key):
        return self._groups[key]
    def group(self, *keys):
        return tuple(self[key] for key in keys) if len(keys) > 1 else self[keys[0] if keys else 0]
    def groups(self, default=None):
        return tuple(default if text is None else text for key, text in self._groups.items() if type(key) is int and key)
    def groupdict(self, default=None):
        return {key: default if text is None else text for key, text in self._groups.items() if type(key) is str}


class Pattern(unknown):
    def __init__(self, pattern, flags=0):
        self.pattern, self.flags = (pattern.pattern, pattern.flags) if native.is_true(type(pattern) is Pattern) else (pattern, flags)
    def _first(self, mode, text, more):
        found = unknown if more else native.matches(self.pattern, self.flags, text, mode)
        if native.is_true(type(found) is tuple):
            return Match(*found[0]) if found else None
        return unknown
    def search(self, text, *more):
        return self._first("search", text, more)
    def match(self, text, *more):
        return self._first("match", text, more)
    def fullmatch(self, text, *more):
        return self._first("fullmatch", text, more)
    def finditer(self, text):
        return [Match(*one) for one in native.matches(self.pattern, self.flags, text, "all")]
    def findall(self, text):
        return [(one.groups("") if len(one.groups()) > 1 else one[len(one.groups())]) for one in self.finditer(text)]
    def split(self, text, maxsplit=0):
        parts, at = [], 0
        for one in self.finditer(text):
            parts += [text[at:one._span[0]], *one.groups()]
            at = one._span[1]
        return unknown if maxsplit else [*parts, text[at:]]
    def sub(self, replacement, text, count=0):
        if type(replacement) is not str or "\\" in replacement or count or "(" in self.pattern:
            return str(unknown)
        return replacement.join(self.split(text))


compile = Pattern


def _forward(method):
    return lambda pattern, string, flags=0: method(Pattern(pattern, flags), string)


search, match, fullmatch = _forward(Pattern.search), _forward(Pattern.match), _forward(Pattern.fullmatch)
findall, finditer = _forward(Pattern.findall), _forward(Pattern.finditer)


def split(pattern, string, maxsplit=0, flags=0):
    return Pattern(pattern, flags).split(string, maxsplit)


def sub(pattern, repl, string, count=0, flags=0):
    return Pattern(pattern, flags).sub(repl, string, count)
