class ContextVar:
    def __init__(self, name, **named):
        self.name, self._values = name, dict(named)
    def get(self, *default):
        if "set" in self._values:
            return self._values["set"]
        return default[0] if default else self._values["default"]
    def set(self, value):
        earlier = dict(self._values)
        self._values["set"] = value
        return earlier
    def reset(self, earlier):
        self._values = earlier
