"""A verdict for each of many classes, against the rest."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import calibrant as cb
from calibrant.evidence.resampling import Evidence
from calibrant.policy.labels import spell
from calibrant.report.blocks import Answer, Blocks
from calibrant.sections.audit.parts import section
from calibrant.sections.audit.parts.subgroups import Key, SubgroupTests
from calibrant.sections.audit.study import ClassStudy
from calibrant.stats.reliability.bins import Binning
from calibrant.stats.reliability.calibration_error import ece


class Classes(section.Parts):
    """A row for each class, the worst first."""

    mean_ece: float

    def view(self, audit: "cb.Audit", /) -> Blocks:
        yield Answer("Classes", self.sentence)
        yield self._forest("classes", "class", audit.settings.level)
        yield self._table("class", "class")


def find_classes(study: ClassStudy) -> Classes:
    tests, sample, errors = SubgroupTests(study), study.sample, []

    def one_at_a_time() -> Iterator[tuple[Key, Evidence]]:
        for place, label in enumerate(sample.classes):
            evidence = tests.evidence(sample.one_against_rest(place))
            errors.append(float(ece(evidence.tally, Binning(study.plan.n_bins))))
            yield (spell(label),), evidence

    judged = tests.verdicts(one_at_a_time(), len(sample.classes))
    rows = [replace(part, ece=error) for part, error in zip(judged, errors, strict=True)]
    problem = section.flagged_phrase(rows, "class")
    sentence = section.summary_sentence(rows, "class", problem)
    return Classes(sentence, problem, section.worst_first(rows), float(np.mean(errors)))
