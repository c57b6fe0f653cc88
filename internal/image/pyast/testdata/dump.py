"""Prints the tree that ast gives for each file named on standard input, as dump_test.go prints ours.

It runs on Python 2.7 and 3. A line is a path, a tab and the tree, or nothing for a file that does not parse.
"""
import ast
import binascii
import sys
import warnings

PY2 = sys.version_info[0] == 2
OPERATORS = dict(
    Add="+", Sub="-", Mult="*", MatMult="@", Div="/", Mod="%", Pow="**", LShift="<<", RShift=">>", BitOr="|", BitXor="^",
    BitAnd="&", FloorDiv="//", Invert="~", UAdd="+", USub="-", Eq="==", NotEq="!=", Lt="<", LtE="<=", Gt=">", GtE=">=",
    Is="is", IsNot="is not", In="in", NotIn="not in")


def kind(n):
    return type(n).__name__


def group(*parts):
    return "( " + " ".join(p for p in parts if p) + " )"


def items(parts):
    return "[ " + "".join(p + " " for p in parts if p) + "]"


def flag(word, on):
    return word if on else ""


def word(text):
    return ":" + text if all(ord(c) < 128 for c in text) else ":?"


def fold(name, parts):
    result = parts[0]
    for part in parts[1:]:
        result = group(name, result, part)
    return result


def constant(value):
    if value is None or value is True or value is False:
        return group(str(value))
    if value is Ellipsis:
        return group("Ellipsis")
    if PY2 and isinstance(value, basestring) and any(ord(c) > 127 for c in value):
        return "'?"  # escapes are read as Python 3 reads them
    if isinstance(value, bytes):
        return "'" + binascii.hexlify(value).decode()
    if isinstance(value, type(u"")):
        return constant(value.encode("utf-8", "replace"))
    if isinstance(value, (float, complex)) or abs(value) >= 2**63:
        negative = PY2 and repr(value).startswith("-")  # Python 2 folds the sign
        return group("Unary :-", group("Unknown")) if negative else group("Unknown")
    return group("Int", "%d" % value)


class Scope(object):
    def __init__(self, is_class=False):
        self.is_class, self.generator, self.imports, self.globals, self.nonlocals = is_class, False, False, [], []


class Dumper(object):
    def __init__(self):
        self.scope, self.private = Scope(), ""

    def name(self, text):
        private = self.private and text.startswith("__") and not text.endswith("__") and "." not in text
        return word("_" + self.private + text if private else text)

    def __call__(self, n):
        return "nil" if n is None else getattr(self, kind(n))(n)

    def each(self, nodes):
        return [self(n) for n in nodes]

    def node(self, name, *nodes):
        return group(name, *self.each(nodes))

    def block(self, nodes):
        return items(self.each(nodes))

    def variable(self, text):
        return group("Name", self.name(text or "_"))

    def Expr(self, n):
        value = self(n.value)
        return "" if value.startswith("'") else group("Evaluate", value)

    def Pass(self, n): return ""
    def Break(self, n): return group("Break")
    def Continue(self, n): return group("Continue")
    def Return(self, n): return self.node("Return", n.value)
    def Delete(self, n): return group("Delete", self.block(n.targets))
    def Assign(self, n): return group("Assign", self.block(n.targets), self(n.value))
    def TypeAlias(self, n): return group("Assign", self.block([n.name]), group("Unknown"))
    def AugAssign(self, n): return group("AugAssign", word(OPERATORS[kind(n.op)]), self.block([n.target]), self(n.value))
    def Assert(self, n): return group("Assert", self(n.test), self.block(filter(None, [n.msg])))
    def If(self, n): return group(kind(n), self(n.test), self.block(n.body), self.block(n.orelse))
    While = If

    def AnnAssign(self, n):
        return group("AnnAssign", self.block([n.target, n.annotation if self.scope.is_class else None]), self(n.value))

    def Raise(self, n):
        parts = [n.type, n.inst, n.tback] if PY2 else [n.exc, n.cause]
        return group("Raise", self(parts[0]), self.block(filter(None, parts[1:])))

    def Print(self, n):
        if not n.values and not n.dest:
            return group("Evaluate", self.variable("print"))
        to = group("Keyword :file", self(n.dest)) if n.dest else ""
        return group("Evaluate", group("Call", self.variable("print"), *self.each(n.values) + [to]))

    def Exec(self, n):
        return group("Evaluate", group("Call", self.variable("exec"), *self.each(filter(None, [n.body, n.globals, n.locals]))))

    def Global(self, n):
        self.scope.globals += map(self.name, n.names)

    def Nonlocal(self, n):
        self.scope.nonlocals += map(self.name, n.names)

    def aliases(self, n):
        self.scope.imports = True
        return items(self.name(a.name) + " " + self.name(a.asname or "") for a in n.names)

    def Import(self, n):
        return group("Import", flag("lazy", getattr(n, "is_lazy", 0)), self.aliases(n))

    def ImportFrom(self, n):
        return group("From", flag("lazy", getattr(n, "is_lazy", 0)), self.name(n.module or ""), str(n.level), self.aliases(n))

    def For(self, n):
        return group("For", flag("async", kind(n) != "For"), self.block([n.target]), self(n.iter), self.block(n.body), self.block(n.orelse))
    AsyncFor = For

    def clause(self, test, target="nil", guard=None, body=()):
        return group(self(test), target, self(guard), self.block(body))

    def With(self, n):
        managers, body = [n] if PY2 else n.items, n.body
        while PY2 and kind(body[0]) == "With" and body[0].col_offset == body[0].context_expr.col_offset and body[0].lineno <= self.last_line(managers[-1]):
            managers, body = managers + body, body[0].body  # Python 2 nests "with a, b"
        clauses = items([self.clause(m.context_expr, self(m.optional_vars)) for m in managers])
        return group("With", flag("async", kind(n) != "With"), clauses, self.block(body))
    AsyncWith = With

    def last_line(self, manager):
        return max(getattr(n, "lineno", 0) for n in ast.walk(manager.context_expr))

    def ExceptHandler(self, n):
        name = getattr(n.name, "id", None) if PY2 else n.name
        return self.clause(n.type, self.variable(name) if name else "nil", body=n.body)

    def Try(self, n):
        final = getattr(n, "finalbody", [])
        if kind(n) == "TryFinally" and kind(n.body[0]) == "TryExcept" and n.body[0].col_offset == n.col_offset:
            n = n.body[0]
        return group("Try", self.block(n.body), self.block(getattr(n, "handlers", [])), self.block(getattr(n, "orelse", [])), self.block(final))
    TryStar = TryExcept = TryFinally = Try

    def Match(self, n):
        return group("Match", self(n.subject), items([self.clause(c.pattern, "nil", c.guard, c.body) for c in n.cases]))

    def function(self, name, n):
        a, params, unpacked = n.args, [], []
        only = getattr(a, "posonlyargs", [])
        defaults = [None] * (len(only + a.args) - len(a.defaults)) + a.defaults
        listed = [(p, 1 if p in only else 0, d) for p, d in zip(only + a.args, defaults)] + [(a.vararg, 3, None)]
        listed += [(p, 2, d) for p, d in zip(getattr(a, "kwonlyargs", []), getattr(a, "kw_defaults", []))] + [(a.kwarg, 4, None)]
        for i, (p, how, default) in enumerate(listed):
            if kind(p) == "Tuple":
                unpacked.append((self(p), self.variable(".%d" % i)))
                p = ".%d" % i
            if p:
                params.append(group(self.name(getattr(p, "arg", getattr(p, "id", p))), str(how), self(default)))
        outer, self.scope = self.scope, Scope()
        if kind(n) == "Lambda":
            result = self(n.body)
            for target, param in unpacked:
                result = group("Subscript", group("Comprehension :list", result, group("ForClause", target, group("Tuple", param))), constant(0))
            body = [group("Return", result)]
        else:
            body = [group("Assign", items([target]), param) for target, param in unpacked] + self.each(n.body)
        inner, self.scope = self.scope, outer
        outer.imports |= inner.imports
        return group(name, flag("async", kind(n) == "AsyncFunctionDef"), flag("generator", inner.generator), flag("imports", inner.imports),
                     items(params), items(inner.globals), items(inner.nonlocals), items(body))

    def FunctionDef(self, n): return group("Def", self.block(n.decorator_list), self.function(self.name(n.name), n))
    AsyncFunctionDef = FunctionDef
    def Lambda(self, n): return group("Lambda", self.function(":<lambda>", n))

    def ClassDef(self, n):
        head = [self.name(n.name), self.block(n.decorator_list), items(self.arguments(n.bases, n))]
        outer, private = self.scope, self.private
        self.scope, self.private = Scope(True), n.name.lstrip("_")
        body = self.block(n.body)
        declared = [g + " :global" for g in self.scope.globals] + [g + " :nonlocal" for g in self.scope.nonlocals]
        outer.imports |= self.scope.imports
        self.scope, self.private = outer, private
        return group("Class", *head + [body, items(declared)])

    def arguments(self, positional, n):
        parts = self.each(positional)
        if getattr(n, "starargs", None):
            parts.append(self.node("Star", n.starargs))
        parts += self.each(getattr(n, "keywords", []))
        if getattr(n, "kwargs", None):
            parts.append(self.node("DoubleStar", n.kwargs))
        return parts

    def keyword(self, n): return self.node("Keyword " + word(n.arg) if n.arg else "DoubleStar", n.value)
    def Call(self, n): return group("Call", self(n.func), *self.arguments(n.args, n))
    def Repr(self, n): return group("Call", self.variable("repr"), self(n.value))
    def Constant(self, n): return constant(n.value)
    NameConstant = MatchSingleton = Constant
    def Num(self, n): return constant(n.n)
    def Str(self, n): return constant(n.s)
    Bytes = Str
    def Ellipsis(self, n): return group("Ellipsis")
    def Attribute(self, n): return self.node("Attribute " + self.name(n.attr), n.value)
    def Subscript(self, n): return self.node("Subscript", n.value, n.slice)
    def Index(self, n): return self(n.value)
    MatchValue = Index
    def ExtSlice(self, n): return self.node("Tuple", *n.dims)
    def Starred(self, n): return self.node("Star", n.value)
    def Tuple(self, n): return self.node(kind(n), *n.elts)
    List = Set = Tuple
    def Dict(self, n): return self.node("Dict", *[x for pair in zip(n.keys, n.values) for x in pair])
    def BinOp(self, n): return self.node("Binary " + word(OPERATORS[kind(n.op)]), n.left, n.right)
    def BoolOp(self, n): return fold(kind(n.op), self.each(n.values))
    def IfExp(self, n): return self.node("IfElse", n.test, n.body, n.orelse)
    def NamedExpr(self, n): return self.node("Walrus " + self.name(n.target.id), n.value)
    def Await(self, n): return self.node("Await", n.value)
    def comprehension(self, n): return self.node("ForClause", n.target, n.iter, *n.ifs)
    def ListComp(self, n): return self.node("Comprehension :list", n.elt, *n.generators)
    def SetComp(self, n): return self.node("Comprehension :set", n.elt, *n.generators)
    def GeneratorExp(self, n): return self.node("Comprehension :generator", n.elt, *n.generators)

    def DictComp(self, n):
        element = self.node("Tuple", n.key, n.value) if n.value else self.node("DoubleStar", n.key)
        return group("Comprehension :dict", element, *self.each(n.generators))

    def Name(self, n):
        return group(n.id) if n.id in ("None", "True", "False") and kind(n.ctx) == "Load" else self.variable(n.id)

    def Slice(self, n):
        implied = PY2 and getattr(n.step, "id", "") == "None"  # how Python 2 reads x[::]
        return self.node("Slice", n.lower, n.upper, None if implied else n.step)

    def Yield(self, n):
        self.scope.generator = True
        return self.node(kind(n), n.value)
    YieldFrom = Yield

    def UnaryOp(self, n):
        operand = self(n.operand)
        if kind(n.op) == "USub" and operand.startswith("( Int "):
            return constant(-int(operand.split()[2]))
        return group("Not" if kind(n.op) == "Not" else "Unary " + word(OPERATORS[kind(n.op)]), operand)

    def Compare(self, n):
        left, links = self(n.left), []
        for op, operand in zip(n.ops, n.comparators):
            right = again = self(operand)
            if operand is not n.comparators[-1] and (right.count("( ") > 1 or " '" in right):
                right, again = group("Walrus :.chain", right), self.variable(".chain")
            links.append(group("Compare", word(OPERATORS[kind(op)]), left, right))
            left = again
        return fold("And", links)

    def fields(self, n):
        return [self(v) for v in n.values if kind(v) in ("FormattedValue", "Interpolation")]

    def JoinedStr(self, n): return group("Format", *[part for part in self.each(n.values) if part != "'"])
    def TemplateStr(self, n): return group("Unknown", *self.fields(n))

    def FormattedValue(self, n):
        if n.format_spec is None and n.conversion in (-1, ord("s")):
            return self(n.value)
        return group("Unknown", self(n.value), *self.fields(n.format_spec) if kind(n.format_spec) == "JoinedStr" else [])
    Interpolation = FormattedValue

    def MatchSequence(self, n): return self.node("Tuple", *n.patterns)
    def MatchStar(self, n): return group("Star", self.variable(n.name))
    def MatchOr(self, n): return fold("Or", self.each(n.patterns))
    def MatchAs(self, n): return self.node("Walrus " + self.name(n.name), n.pattern) if n.pattern else self.variable(n.name)

    def MatchMapping(self, n):
        rest = ["nil", self.variable(n.rest)] if n.rest else []
        return group("Dict", *[self(x) for pair in zip(n.keys, n.patterns) for x in pair] + rest)

    def MatchClass(self, n):
        keywords = [self.node("Keyword " + word(k), p) for k, p in zip(n.kwd_attrs, n.kwd_patterns)]
        return group("Call", self(n.cls), *self.each(n.patterns) + keywords)


warnings.simplefilter("ignore")
sys.setrecursionlimit(20000)
for path in sys.stdin.read().splitlines():
    try:
        with open(path, "rb") as source:
            tree = ast.parse(source.read())
    except (SyntaxError, ValueError, TypeError):
        print(path + "\t")
    else:
        print(path + "\t" + Dumper().block(tree.body))
