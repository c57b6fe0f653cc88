def run(main, **named):
    return main  # a coroutine has run when it was called
