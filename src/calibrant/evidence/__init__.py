"""From what users hand in to tallies, bucket tables and resamples."""
