"""A verdict for each of many classes, against the rest."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import calibrant as cb
from calibrant.evidence.memo import once
from calibrant.evidence.multiclass import ClassSample
from calibrant.evidence.resampling import Evidence
from calibrant.policy.labels import spell
from calibrant.report.blocks import Answer, Blocks
from calibrant.sections.audit.parts import charts, section, sentences
from calibrant.sections.audit.parts.subgroups import Key, SubgroupTests
from calibrant.sections.audit.study import ClassStudy
from calibrant.sections.audit.words import BINARY
from calibrant.stats.reliability.bins import Binning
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


def each_class(study: ClassStudy, sample: ClassSample) -> Iterator[tuple[Key, Evidence]]:
    """One at a time, since there may be a thousand."""
    for place, label in enumerate(sample.classes):
        yield (spell(label),), SubgroupTests(study).evidence(sample.one_against_rest(place))


def find_classes(study: ClassStudy) -> Classes:
    return judged_classes(study)


@once
def judged_classes(study: ClassStudy) -> Classes:
    tests, sample, errors = SubgroupTests(study), study.sample, []

    def measured() -> Iterator[tuple[Key, Evidence]]:
        for key, evidence in each_class(study, sample):
            errors.append(float(ece(evidence.tally, Binning(study.plan.n_bins))))
            yield key, evidence

    judged = tests.verdicts(measured(), len(sample.classes), BINARY)
    rows = [replace(part, ece=error) for part, error in zip(judged, errors, strict=True)]
    problem = sentences.problem_of(rows, "class")
    sentence = sentences.summary(rows, "class", sentences.failures_of(rows, "class"))
    return Classes(sentence, problem, section.worst_first(rows), float(np.mean(errors)))
