"""Each result as a list of sections. A section is its findings, their finder and their view."""
