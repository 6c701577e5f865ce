"""How the rows differ from a reference sample, and from their own previous grades."""
