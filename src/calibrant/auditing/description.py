"""What a document records of the rows behind it."""

import hashlib

import numpy as np

from calibrant.documents import Document
from calibrant.evidence.grids import coarse
from calibrant.evidence.resampling import Evidence


def describe(evidence: Evidence) -> Document:
    cells = coarse(evidence.tally)
    # Rounding keeps the fingerprint the same on machines that add in another order.
    summary = np.arcsinh([cells.scores, cells.events, cells.non_events]).astype(np.float32)
    return {
        "rows": int(cells.rows.sum()),
        "events": int(cells.rows[0].sum()),
        "dropped": evidence.dropped,
        "scale": cells.scale,
        "weighted": cells.moments is not None,
        "clustered": evidence.cluster_table is not None,
        "effective_rows": float(cells.total / cells.unit),
        "fingerprint": hashlib.sha256(summary.tobytes()).hexdigest()[:16],
    }
