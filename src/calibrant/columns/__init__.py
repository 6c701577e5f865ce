"""The one way in: named, typed columns from any source, given their roles and checked."""
