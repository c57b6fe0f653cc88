"""Prints each path named on standard input, a tab, and the file's bytecode in hex."""
import binascii
import py_compile
import sys
import warnings

warnings.simplefilter("ignore")
for path in sys.stdin.read().splitlines():
    try:
        py_compile.compile(path, sys.argv[1], doraise=True)
    except py_compile.PyCompileError:
        continue
    with open(sys.argv[1], "rb") as pyc:
        print(path + "\t" + binascii.hexlify(pyc.read()).decode())
