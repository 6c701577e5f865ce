"""What the threshold in use means, where the best one lies, and what decisions are worth."""
