"""Calibration maps as frozen data, and the policy file. Imports NumPy and nothing else."""
