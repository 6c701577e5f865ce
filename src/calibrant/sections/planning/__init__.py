"""The sections of a plan for a validation. `result.py` lists them."""
