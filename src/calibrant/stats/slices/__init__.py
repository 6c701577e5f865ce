"""Where in the features the scores are off, and the repair of that."""
