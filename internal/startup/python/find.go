package python

import (
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// find looks for a module as Python's path finder does, and then as an editable install's does.
func (in *Interpreter) find(name string, dirs []string) *module {
	parent, last := splitModule(name)
	in.Spend(len(dirs) * state.FileCost)
	var portions []string
	try := func(base string) *module {
		if in.System.Tree.IsDir(base) {
			if at, file := in.moduleFile(base + "/__init__"); file != nil {
				return &module{name: name, pkg: name, path: at, file: file, dirs: []string{base}}
			}
			portions = append(portions, base)
		}
		if at, file := in.moduleFile(base); file != nil {
			return &module{name: name, pkg: parent, path: at, file: file}
		}
		return nil
	}
	if last == "" || strings.Contains(last, "/") {
		return nil
	}
	for _, dir := range dirs {
		if m := try(dir + "/" + last); m != nil {
			return m
		}
	}
	if base, ok := in.editable[name]; ok {
		if m := try(base); m != nil {
			return m
		}
	}
	if portions == nil || in.Major < 3 {
		return nil
	}
	return &module{name: name, pkg: name, dirs: portions}
}

func (in *Interpreter) moduleFile(base string) (string, *facts.File) {
	for _, suffix := range [...]string{in.Suffix, ".abi3.so", ".so", ".py", ".pyc"} {
		if file := in.System.Tree.FileAt(base + suffix); file != nil {
			return base + suffix, file
		}
	}
	return "", nil
}

// missing deals with a module that was not found.
func (in *Interpreter) missing(name string, dirs []string) {
	if in.isBuiltIn(name) {
		return
	}
	g := in.guard()
	if file := in.forOtherPython(name, dirs); file != nil {
		if !in.pathOpaque {
			in.WrongABI = append(in.WrongABI, graph.WrongABIModule{Module: name, File: file, Edge: in.edgeHere(in.where, g.reach(absentError))})
		}
	} else if strings.Contains(name, ".") || strings.HasPrefix(name, "_") && in.InStdlib(in.importing.path) && !slices.Contains(otherPlatforms, name) {
		return // packages make submodules of their own, and the standard library knows what its interpreter has built in
	} else if g.reach(absentError) == graph.Known && in.process.Start.Reach == graph.Known && (in.importing.own || !in.pathOpaque) && !in.InStdlib(in.importing.path) {
		in.Absent = append(in.Absent, name)
	}
	if g.stops(absentError) {
		in.raised, in.errorText = absentError, "No module named '"+name+"'"
	}
}

// forOtherPython finds the file that another version or build of Python would have imported.
func (in *Interpreter) forOtherPython(name string, dirs []string) *facts.File {
	parent, last := splitModule(name)
	tree := in.System.Tree
	for _, dir := range dirs {
		for _, file := range tree.ReadDir(dir) {
			in.Spend(1)
			if rest, ok := strings.CutPrefix(file.Name(), last); ok && strings.HasPrefix(rest, ".cpython-") && strings.HasSuffix(rest, ".so") {
				return file
			}
		}
	}
	if parent != "" || in.guard().reach(absentError) != graph.Known {
		return nil
	}
	// A virtual environment, or a prefix, that was copied from an image with another Python.
	for _, site := range tree.Glob(path.Dir(path.Dir(in.Executable)) + "/lib/python3.*/site-packages") {
		version := path.Base(path.Dir(site))
		if m := in.find(name, []string{site}); m != nil && m.file != nil && version != path.Base(in.Stdlib) && tree.FileAt(path.Dir(site)+"/os.py") == nil {
			return m.file
		}
	}
	return nil
}

var (
	// builtIn are the modules that some builds link into the interpreter.
	builtIn = strings.Fields(`sys builtins __main__ time math cmath itertools errno gc marshal posix pwd grp spwd select zlib binascii array fcntl
		unicodedata atexit faulthandler pyexpat syslog termios resource mmap readline audioop parser zipimport thread exceptions imp signal operator
		datetime cPickle cStringIO strop
		_abc _ast _asyncio _bisect _blake2 _bz2 _codecs _collections _contextvars _csv _ctypes _curses _datetime _decimal _elementtree
		_frozen_importlib _frozen_importlib_external _functools _hashlib _heapq _imp _io _json _locale _lsprof _lzma _md5 _multibytecodec
		_multiprocessing _opcode _operator _pickle _posixshmem _posixsubprocess _queue _random _sha1 _sha2 _sha256 _sha3 _sha512 _signal
		_socket _sqlite3 _sre _ssl _stat _statistics _string _struct _symtable _sysconfig _thread _tkinter _tokenize _tracemalloc _typing
		_uuid _warnings _weakref _zoneinfo _zstd`)
	otherPlatforms = []string{"_winapi", "_winreg", "_overlapped", "_scproxy", "_wmi"}
)

func (in *Interpreter) isBuiltIn(name string) bool {
	return slices.Contains(builtIn, name) || modelled[topLevel(name)] && in.modules[topLevel(name)] == nil
}

// noteEditableFinder reads the table in which setuptools maps an editable install's packages to their folders.
func (in *Interpreter) noteEditableFinder(m *module) {
	mapping := m.scope["MAPPING"]
	if !strings.HasPrefix(m.name, "__editable__") || mapping.kind != dictValue {
		return
	}
	if in.editable == nil {
		in.editable = map[string]string{}
	}
	for pair := range slices.Chunk(*mapping.items, 2) {
		in.editable[pair[0].text] = pair[1].text
	}
}
