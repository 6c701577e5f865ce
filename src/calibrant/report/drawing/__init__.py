"""Axes, marks and legends as plain SVG, which needs no script to show, print or save."""
