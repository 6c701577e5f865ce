"""The public functions, and the result objects that join a document to its reports."""
