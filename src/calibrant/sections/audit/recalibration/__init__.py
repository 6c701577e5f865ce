"""Would recalibration help? Each map is judged on rows that it was not fitted on."""
