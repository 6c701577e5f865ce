"""The sections of a monitor."""
