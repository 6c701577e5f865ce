"""Outcomes that take time: rows whose outcome is known stand in for those that were censored."""
