"""How far forecasts are from event rates: bins, curves, errors and tests."""
