def split(text, *others, **named):
    return unknown if "'" in text or '"' in text or "\\" in text else text.split()
