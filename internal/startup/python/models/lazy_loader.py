def attach_stub(package_name, filename):
    """The real one parses the package's .pyi file with the module ast."""
    from lazy_loader import attach
    submodules, members = [], {}
    for name, source in native.stub_imports(filename if filename.endswith("i") else filename + "i").items():
        if source:
            members.setdefault(source, []).append(name)
        else:
            submodules.append(name)
    return attach(package_name, submodules, members)
