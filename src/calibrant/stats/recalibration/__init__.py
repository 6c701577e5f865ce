"""Calibration maps, fitted to a tally."""
