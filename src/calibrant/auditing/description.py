"""What a document records of the rows behind it."""

import hashlib

import numpy as np

from calibrant.documents import Document
from calibrant.evidence.grids import coarse
from calibrant.evidence.resampling import Evidence


def describe(evidence: Evidence, about: Document | None = None) -> Document:
    """`about` says where the rows came from, and may have notes of its own."""
    cells = coarse(evidence.tally)
    # Rounding keeps the fingerprint the same on machines that add in another order.
    summary = np.arcsinh([cells.scores, cells.events, cells.non_events]).astype(np.float32)
    about = about or {}
    return {
        "rows": int(cells.rows.sum()),
        "events": int(cells.rows[0].sum()),
        "dropped": evidence.remarks.dropped,
        "scale": cells.scale,
        "reverse": evidence.tally.form.reverse,
        "weighted": cells.moments is not None,
        "clustered": evidence.cluster_table is not None,
        "effective_rows": float(cells.total / cells.unit),
        "fingerprint": hashlib.sha256(summary.tobytes()).hexdigest()[:16],
        **about,
        "notes": [*about.get("notes", ()), *evidence.remarks.sentences()],
    }


def identify(evidence: Evidence, about: Document | None = None) -> Document:
    """For a policy, which must know its rows again however they are read."""
    return describe(evidence, about) | {"digest": f"{evidence.remarks.digest:016x}"}
