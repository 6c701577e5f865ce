"""The tests of calibration."""

from calibrant.records import NamedTable
from calibrant.report.blocks import EVIDENCE, Blocks, Shown, TextTable
from calibrant.report.numbers import count, number, p_value
from calibrant.sections.audit.bins import binned
from calibrant.sections.audit.study import Study
from calibrant.sections.section import Section
from calibrant.stats.reliability import significance


class Tests(NamedTable[significance.Significance], Section):
    """By name: "calibration", "spiegelhalter" and "hosmer_lemeshow". Raw scores have none."""

    def view(self, report: object, /) -> Blocks:
        rows = [
            [t.method, number(t.statistic, 2), count(t.degrees_of_freedom), p_value(t.p_value)]
            for t in self.values()
        ]
        if rows:
            title, header = "Tests of calibration, two-sided", ["test", "statistic", "df", "p"]
            yield TextTable(EVIDENCE, title, [header, *rows], shown=Shown.IN_DETAIL)


def find_tests(study: Study) -> Tests:
    if not study.has_probabilities:
        return Tests({})
    tests = {
        "calibration": significance.calibration_test(study.evidence),
        "spiegelhalter": significance.spiegelhalter(study.evidence),
        "hosmer_lemeshow": significance.hosmer_lemeshow(binned(study, "quantile")),
    }
    return Tests(tests)
