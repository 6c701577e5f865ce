"""Statistics, each a function of a tally or of the evidence around it."""
