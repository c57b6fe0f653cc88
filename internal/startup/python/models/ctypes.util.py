find_library = native.find_library
