class BadValue(Exception):
    """The value at `index` cannot be read. The reason completes a sentence that starts with it."""

    def __init__(self, index: int, reason: str) -> None:
        super().__init__(index, reason)
        self.index = index
        self.reason = reason
