"""An audit: the list of its sections."""

from typing import Literal

from calibrant.records import Absent
from calibrant.report.blocks import Blocks
from calibrant.sections.audit import bins as binned
from calibrant.sections.audit.advice import Advice, advise
from calibrant.sections.audit.cautions import Cautions
from calibrant.sections.audit.curves import Curves, find_curves
from calibrant.sections.audit.decisions import Decisions, find_decisions
from calibrant.sections.audit.description import Description
from calibrant.sections.audit.drift.migration import Migration, find_migration
from calibrant.sections.audit.drift.section import Drift, find_drift
from calibrant.sections.audit.grades import Grades, find_grades
from calibrant.sections.audit.map_in_use import MapInUse, find_map_in_use
from calibrant.sections.audit.metrics import Metrics, find_class_metrics, find_metrics
from calibrant.sections.audit.parts.classes import Classes, find_classes
from calibrant.sections.audit.parts.periods import Periods, find_periods
from calibrant.sections.audit.parts.pooled import Pooled, find_pooled
from calibrant.sections.audit.parts.segments import Segments, find_segments
from calibrant.sections.audit.parts.slice_finding import find_slices
from calibrant.sections.audit.parts.slices import Slices
from calibrant.sections.audit.plan import Settings
from calibrant.sections.audit.policy_effect.binary import find_policy_effect
from calibrant.sections.audit.policy_effect.classes import find_abstention
from calibrant.sections.audit.policy_effect.section import PolicyEffect
from calibrant.sections.audit.ranking import Ranking, find_ranking
from calibrant.sections.audit.recalibration.binary import find_recalibration
from calibrant.sections.audit.recalibration.classes import find_rescaling
from calibrant.sections.audit.recalibration.section import Recalibration
from calibrant.sections.audit.significance import Tests, find_tests
from calibrant.sections.audit.thresholds.best import BestThreshold, find_best_threshold
from calibrant.sections.audit.thresholds.cost_curve import CostCurve, find_cost_curve
from calibrant.sections.audit.thresholds.current import Threshold, find_threshold
from calibrant.sections.audit.thresholds.net_benefit import DecisionCurve, find_decision_curve
from calibrant.sections.audit.thresholds.operating_points import OperatingPoints, find_points
from calibrant.sections.audit.verdict.headline import Verdict, find_no_verdict, find_verdict
from calibrant.sections.audit.words import WORDS, Words
from calibrant.sections.section import Report, found_by, summed_up_by


class Audit(Report, kw_only=True):
    """An audit's findings, section by section. One that does not apply is None.

    >>> from calibrant import audit, simulated_portfolio
    >>> result = audit("default", "pd", data=simulated_portfolio(), threshold=0.2, by="region")
    >>> f"{result.threshold.cost_ratio:.1f}", len(result.segments), result.grades
    ('4.1', 4, None)
    """

    kind: Literal["audit", "multiclass_audit"]
    cautions: Cautions = Cautions()
    verdict: Verdict = found_by(find_verdict, find_no_verdict)
    advice: Advice | Absent = summed_up_by(advise)
    curves: Curves | Absent = found_by(find_curves)
    metrics: Metrics = found_by(find_metrics, find_class_metrics, otherwise=Metrics({}))
    segments: Segments | Absent = found_by(find_segments)
    slices: Slices | Absent = found_by(find_slices)
    pooled: Pooled | Absent = found_by(find_pooled)
    periods: Periods | Absent = found_by(find_periods)
    classes: Classes | Absent = found_by(find_classes)
    grades: Grades | Absent = found_by(find_grades)
    drift: Drift | Absent = found_by(find_drift)
    migration: Migration | Absent = found_by(find_migration)
    ranking: Ranking | Absent = found_by(find_ranking)
    bins: binned.UniformBins = found_by(binned.find_uniform, otherwise=binned.UniformBins())
    quantile_bins: binned.QuantileBins = found_by(
        binned.find_quantile, otherwise=binned.QuantileBins()
    )
    verdict_bins: binned.VerdictBins = found_by(
        binned.find_adaptive, otherwise=binned.VerdictBins()
    )
    tests: Tests = found_by(find_tests, otherwise=Tests({}))
    map_in_use: MapInUse | Absent = found_by(find_map_in_use, key="reading")
    recalibration: Recalibration | Absent = found_by(find_recalibration, find_rescaling)
    policy_effect: PolicyEffect | Absent = found_by(find_policy_effect, find_abstention)
    threshold: Threshold | Absent = found_by(find_threshold)
    best_threshold: BestThreshold | Absent = found_by(find_best_threshold)
    operating_points: OperatingPoints | Absent = found_by(find_points)
    decision_curve: DecisionCurve | Absent = found_by(find_decision_curve)
    cost_curve: CostCurve | Absent = found_by(find_cost_curve)
    decisions: Decisions | Absent = found_by(find_decisions)
    data: Description
    settings: Settings

    @property
    def recommended(self) -> str:
        """The `method` to give `recalibrate`; "none" unless a gain was shown."""
        return self.recalibration.recommended if self.recalibration else "none"

    @property
    def _words(self) -> Words:
        return WORDS[self.kind]

    def _blocks(self) -> Blocks:
        yield self.data.heading("Calibration audit", "Audit")
        yield from super()._blocks()

    def _telling(self) -> Blocks:
        yield self.data.heading("Calibration audit", "Audit")
        yield from self._views(is_short=self.data.is_tiny)
