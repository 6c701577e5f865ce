"""The protocols that turn evidence into findings and verdicts, as plain documents."""
