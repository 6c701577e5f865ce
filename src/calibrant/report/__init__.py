"""Draws documents for the terminal and the browser, and computes nothing."""
