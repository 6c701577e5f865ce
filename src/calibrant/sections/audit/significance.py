"""The tests of calibration."""

import math

from calibrant.records import NamedTable
from calibrant.report.blocks import EVIDENCE, Blocks, Shown, TextTable
from calibrant.report.numbers import count, number, p_value
from calibrant.sections.audit.bins import binned
from calibrant.sections.audit.grades import whole_portfolio
from calibrant.sections.audit.study import Study
from calibrant.sections.section import Section
from calibrant.stats.reliability import significance

_JEFFREYS = "Jeffreys, one-sided: that the mean score is too low"


class Tests(NamedTable[significance.Significance], Section):
    """By name: "calibration", "spiegelhalter", "hosmer_lemeshow" and "jeffreys".

    Raw scores have none.
    """

    def view(self, report: object, /) -> Blocks:
        rows = [
            [t.method, number(t.statistic, 2), count(t.degrees_of_freedom), p_value(t.p_value)]
            for t in self.values()
        ]
        if rows:
            title, header = "Tests of calibration", ["test", "statistic", "df", "p"]
            yield TextTable(EVIDENCE, title, [header, *rows], shown=Shown.IN_DETAIL)


def find_tests(study: Study) -> Tests:
    if not study.has_probabilities:
        return Tests({})
    tests = {
        "calibration": significance.calibration_test(study.evidence),
        "spiegelhalter": significance.spiegelhalter(study.evidence),
        "hosmer_lemeshow": significance.hosmer_lemeshow(binned(study, "quantile")),
        "jeffreys": significance.Significance(
            math.nan, whole_portfolio(study).jeffreys_p, _JEFFREYS
        ),
    }
    return Tests(tests)
