"""The sections of a comparison. `result.py` lists them."""
