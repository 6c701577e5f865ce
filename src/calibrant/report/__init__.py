"""What a report can say, and the media that say it. Nothing here knows a section by name."""
