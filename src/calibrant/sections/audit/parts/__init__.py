"""A verdict for each segment, period and class, corrected for how many there are."""
