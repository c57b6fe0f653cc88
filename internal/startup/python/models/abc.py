ABCMeta, abstractproperty, abstractclassmethod, abstractstaticmethod = type, property, classmethod, staticmethod


class ABC:
    pass


def abstractmethod(function):
    return function
