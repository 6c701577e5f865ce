"""The sections of an audit. `result.py` lists them."""
