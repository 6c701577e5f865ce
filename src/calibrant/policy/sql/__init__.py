"""Policies as SQL. `dialects` imports no NumPy, so the command line can list their names."""
