PIPE, STDOUT, DEVNULL = -1, -2, -3


class SubprocessError(Exception):
    pass


class CalledProcessError(SubprocessError):
    pass


def _start(words, error, shell=False, env=None, cwd=None, executable=None, **named):
    words = list(words) if native.is_true(isinstance(words, (list, tuple))) else [words]
    if shell:
        words = [executable or "/bin/sh", "-c", *words]
    native.spawn(words, native.environ if env is None else env, cwd, error)
    return unknown


def run(args, *others, check=False, **named):
    return _start(args, CalledProcessError if check else None, **named)


def check_call(args, *others, **named):
    return _start(args, CalledProcessError, **named)


def getoutput(command, **named):
    return _start(command, None, shell=True)


class Popen(unknown):
    def __init__(self, args, *others, **named):
        run(args, **named)


call, check_output, getstatusoutput = run, check_call, getoutput
