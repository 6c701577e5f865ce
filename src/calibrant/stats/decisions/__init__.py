"""Thresholds: what they do, what they are worth, and how they are chosen."""
