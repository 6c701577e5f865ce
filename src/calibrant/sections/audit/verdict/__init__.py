"""The verdict: the figures that it rests on, its rule, and the headline."""
