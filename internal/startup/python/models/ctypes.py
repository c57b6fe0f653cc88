RTLD_GLOBAL, RTLD_LOCAL, DEFAULT_MODE = 256, 0, 0
_absent_ = ("windll", "WinDLL", "oledll", "WINFUNCTYPE")


class CDLL(unknown):
    def __init__(self, name, mode=DEFAULT_MODE, handle=None, *others, **named):
        self._name = name
        if handle is None:
            native.dlopen(name, mode | 2)
    def __bool__(self):
        return True


class LibraryLoader:
    def __init__(self, kind):
        self.LoadLibrary = kind
    def __getitem__(self, name):
        return self.LoadLibrary(name)


PyDLL = CDLL
cdll = pydll = LibraryLoader(CDLL)
