def system():
    return "Linux"


def python_implementation():
    return "CPython"


def python_version():
    return "%d.%d." % native.version + unknown


def python_version_tuple():
    return str(native.version[0]), str(native.version[1]), unknown


def architecture(*args):
    return "64bit", "ELF"


def libc_ver(*args):
    return ("", "") if native.musl else ("glibc", native.libc or unknown)


def mac_ver():
    return "", ("", "", ""), ""


class _Names(unknown):
    system, machine = "Linux", native.machine()
    def __getitem__(self, index):
        return ("Linux", unknown, unknown, unknown, self.machine, unknown)[index]


machine, uname = native.machine, _Names
