from typing import TYPE_CHECKING, Generic, NamedTuple, NewType, Protocol, TypedDict, cast, final, overload, override, runtime_checkable
