"""Scores for more than two classes: their losses, and the maps that scale them."""
