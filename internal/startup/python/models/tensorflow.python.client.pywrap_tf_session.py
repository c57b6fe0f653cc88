def TF_LoadLibrary(name):
    native.dlopen(name, 2)
    return unknown


TF_LoadPluggableDeviceLibrary = TF_LoadLibrary
