"""From a loss as its author wrote it to a plain formula in the margin u."""
