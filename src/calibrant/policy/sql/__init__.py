"""Policies as SQL, imported on demand so that a service which only decides starts sooner.

`dialects` imports no NumPy, so the command line can list their names.
"""
