"""A verdict for each of many classes, against the rest."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import calibrant as cb
from calibrant.evidence.class_passes import class_evidence
from calibrant.evidence.memo import once
from calibrant.evidence.multiclass import ClassSource
from calibrant.evidence.resampling import Evidence
from calibrant.policy.labels import spell
from calibrant.report.blocks import Answer, Blocks
from calibrant.sections.audit.parts import charts, section, sentences
from calibrant.sections.audit.parts.subgroups import Key, SubgroupTests
from calibrant.sections.audit.study import ClassStudy
from calibrant.sections.audit.words import BINARY
from calibrant.stats.reliability.bins import Binning, uniform_edges
from calibrant.stats.reliability.calibration_error import ece

_TOPIC = "Is every class calibrated?"


class Classes(section.Parts):
    """A row for each class, the worst first."""

    mean_ece: float

    def view(self, audit: cb.Audit, /) -> Blocks:
        yield Answer("Classes", self.sentence)
        family = "classes", _TOPIC, "class", self.rows, audit.settings.level
        yield from self._in_turn(audit, charts.diagrams(*family), charts.forest(*family))
        yield self._table(_TOPIC, "class", "class")


def each_class(study: ClassStudy, source: ClassSource) -> Iterator[tuple[Key, Evidence]]:
    request = study.plan.request_of_parts
    if source.streams:  # its bins must not be blurred by pooling
        request = replace(request, edges=uniform_edges(study.plan.n_bins, "probability"))
    labels, found = source.first_chunk().classes, class_evidence(source, request)
    return (((spell(labels[place]),), evidence) for place, evidence in found)


def find_classes(study: ClassStudy) -> Classes:
    return judged_classes(study)


@once
def judged_classes(study: ClassStudy) -> Classes:
    tests, errors = SubgroupTests(study), []

    def measured() -> Iterator[tuple[Key, Evidence]]:
        for key, evidence in each_class(study, study.classes):
            errors.append(float(ece(evidence.tally, Binning(study.plan.n_bins))))
            yield key, evidence

    judged = tests.verdicts(measured(), len(study.classes.first_chunk().classes), BINARY)
    rows = [replace(part, ece=error) for part, error in zip(judged, errors, strict=True)]
    problem = sentences.problem_of(rows, "class")
    sentence = sentences.summary(rows, "class", sentences.failures_of(rows, "class"))
    return Classes(sentence, problem, section.worst_first(rows), float(np.mean(errors)))
