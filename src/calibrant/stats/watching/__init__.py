"""Watching calibration batch by batch, at an error rate that holds however often one looks."""
