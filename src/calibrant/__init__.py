"""Calibrant follows a classifier from its loss to its decisions, and says how sure each answer is.

Names load on first use, so a service that only applies a `Policy` imports NumPy alone.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from calibrant.api.audit import audit as audit
    from calibrant.api.certificates import check_certificate as check_certificate
    from calibrant.api.change import compare_policies as compare_policies
    from calibrant.api.compare import compare as compare
    from calibrant.api.demo import simulated_portfolio as simulated_portfolio
    from calibrant.api.diagnostics import calibration_test as calibration_test
    from calibrant.api.diagnostics import decision_curve as decision_curve
    from calibrant.api.diagnostics import hosmer_lemeshow_test as hosmer_lemeshow_test
    from calibrant.api.diagnostics import spiegelhalter_test as spiegelhalter_test
    from calibrant.api.family import analyze_family as analyze_family
    from calibrant.api.fitting import choose_threshold as choose_threshold
    from calibrant.api.fitting import fit_policy as fit_policy
    from calibrant.api.fitting import recalibrate as recalibrate
    from calibrant.api.loss import LossAnalysis as LossAnalysis
    from calibrant.api.loss import analyze_loss as analyze_loss
    from calibrant.api.metrics import average_precision as average_precision
    from calibrant.api.metrics import brier_score as brier_score
    from calibrant.api.metrics import brier_skill as brier_skill
    from calibrant.api.metrics import debiased_ece as debiased_ece
    from calibrant.api.metrics import dsc as dsc
    from calibrant.api.metrics import e50 as e50
    from calibrant.api.metrics import e90 as e90
    from calibrant.api.metrics import ece as ece
    from calibrant.api.metrics import event_rate as event_rate
    from calibrant.api.metrics import gini as gini
    from calibrant.api.metrics import ici as ici
    from calibrant.api.metrics import intercept as intercept
    from calibrant.api.metrics import interval as interval
    from calibrant.api.metrics import ks as ks
    from calibrant.api.metrics import log_loss as log_loss
    from calibrant.api.metrics import log_loss_dsc as log_loss_dsc
    from calibrant.api.metrics import log_loss_mcb as log_loss_mcb
    from calibrant.api.metrics import log_loss_unc as log_loss_unc
    from calibrant.api.metrics import maximum_ece as maximum_ece
    from calibrant.api.metrics import mcb as mcb
    from calibrant.api.metrics import mean_score as mean_score
    from calibrant.api.metrics import observed_expected as observed_expected
    from calibrant.api.metrics import roc_auc as roc_auc
    from calibrant.api.metrics import slope as slope
    from calibrant.api.metrics import smooth_ece as smooth_ece
    from calibrant.api.metrics import unc as unc
    from calibrant.api.monitor import Monitor as Monitor
    from calibrant.api.planning import plan_validation as plan_validation
    from calibrant.errors import InputError as InputError
    from calibrant.evidence.estimate import Estimate as Estimate
    from calibrant.losses.checking.certificate import Certificate as Certificate
    from calibrant.policy.maps import CalibrationMap as CalibrationMap
    from calibrant.policy.multiclass import MulticlassPolicy as MulticlassPolicy
    from calibrant.policy.policy import Policy as Policy
    from calibrant.report.drawing.chart import Chart as Chart
    from calibrant.sections.audit.result import Audit as Audit
    from calibrant.sections.change.result import PolicyChange as PolicyChange
    from calibrant.sections.comparison.result import Comparison as Comparison
    from calibrant.sections.loss.family import LossFamily as LossFamily
    from calibrant.sections.loss.result import LossFindings as LossFindings
    from calibrant.sections.monitor.result import Monitoring as Monitoring
    from calibrant.sections.planning.result import ValidationPlan as ValidationPlan
    from calibrant.stats.decisions.choice import ThresholdChoice as ThresholdChoice

_NAMES_BY_MODULE = {
    "api.audit": "audit",
    "api.certificates": "check_certificate",
    "api.change": "compare_policies",
    "api.compare": "compare",
    "api.demo": "simulated_portfolio",
    "api.diagnostics": "calibration_test decision_curve hosmer_lemeshow_test spiegelhalter_test",
    "api.family": "analyze_family",
    "api.fitting": "choose_threshold fit_policy recalibrate",
    "api.loss": "LossAnalysis analyze_loss",
    "api.metrics": "average_precision brier_score brier_skill debiased_ece dsc e50 e90 ece "
    "event_rate gini ici intercept interval ks log_loss log_loss_dsc log_loss_mcb log_loss_unc "
    "maximum_ece mcb mean_score observed_expected roc_auc slope smooth_ece unc",
    "api.monitor": "Monitor",
    "api.planning": "plan_validation",
    "errors": "InputError",
    "evidence.estimate": "Estimate",
    "losses.checking.certificate": "Certificate",
    "policy.maps": "CalibrationMap",
    "policy.multiclass": "MulticlassPolicy",
    "policy.policy": "Policy",
    "report.drawing.chart": "Chart",
    "sections.audit.result": "Audit",
    "sections.change.result": "PolicyChange",
    "sections.comparison.result": "Comparison",
    "sections.loss.family": "LossFamily",
    "sections.loss.result": "LossFindings",
    "sections.monitor.result": "Monitoring",
    "sections.planning.result": "ValidationPlan",
    "stats.decisions.choice": "ThresholdChoice",
}
_MODULE_BY_NAME = {name: at for at, names in _NAMES_BY_MODULE.items() for name in names.split()}
__all__ = list(_MODULE_BY_NAME)

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module 'calibrant' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"calibrant.{_MODULE_BY_NAME[name]}"), name)
        return value


def __dir__() -> list[str]:
    return sorted(__all__)
