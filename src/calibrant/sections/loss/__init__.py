"""The sections of a loss analysis. `result.py` lists them."""
