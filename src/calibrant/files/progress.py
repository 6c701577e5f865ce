"""A progress bar on standard error, for a terminal and for work long enough to need one."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_BELOW_ROWS = 500_000


@contextmanager
def row_progress(rows: int | None, wanted: bool) -> Iterator[Callable[[int], object]]:
    """Yield a function to call with each number of rows done; `rows` is None if not known."""
    if not (wanted and sys.stderr.isatty()) or (rows is not None and rows < _QUIET_BELOW_ROWS):
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(total=rows, unit=" rows", unit_scale=True, leave=False, delay=0.3) as bar:
        yield bar.update
