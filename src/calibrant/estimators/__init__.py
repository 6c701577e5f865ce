"""Calibrant inside scikit-learn: a classifier wrapper, and scorers for its metrics."""

from calibrant.errors import needing_extra

with needing_extra("sklearn", "calibrant.estimators"):
    from calibrant.estimators.classifier import CalibratedClassifier
    from calibrant.estimators.scoring import scorer

__all__ = ["CalibratedClassifier", "scorer"]
