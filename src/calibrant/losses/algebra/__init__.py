"""Rigorous analysis of functions of one variable t > 0: exact where possible, else enclosed."""
