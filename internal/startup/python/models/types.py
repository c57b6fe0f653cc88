class SimpleNamespace:
    def __init__(self, **named):
        self.__dict__.update(named)


ModuleType, NoneType, GeneratorType = type(native), type(None), type(item for item in ())
FunctionType = LambdaType = type(lambda: 0)
MethodType, BuiltinFunctionType = type(SimpleNamespace().__init__), type(len)
DynamicClassAttribute = property


def MappingProxyType(mapping):
    return mapping
