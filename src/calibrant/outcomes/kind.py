"""What the public functions ask of any kind of outcome."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

from calibrant.columns.roles import Conventions
from calibrant.documents import Document, plain
from calibrant.errors import InputError
from calibrant.evidence.census import Population
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.remarks import Remarks
from calibrant.evidence.resampling import Evidence, Resampling
from calibrant.evidence.source import Source
from calibrant.outcomes.policies import Recipe
from calibrant.policy.maps import CalibrationMap
from calibrant.policy.multiclass import SoftmaxMap
from calibrant.policy.policy import AnyPolicy
from calibrant.sections.audit.cautions import Caution
from calibrant.sections.audit.description import About, Description, digest_of
from calibrant.sections.audit.plan import Plan, Told
from calibrant.sections.audit.study import ScoreStudy, Study
from calibrant.sections.comparison.study import ComparisonPlan, ComparisonStudy


class WrongDirectionError(InputError):
    """No threshold on these scores flags the risky rows."""


def refuse_direction(caution: Caution | None) -> None:
    if caution:
        raise WrongDirectionError(caution.sentence)


def provenance(evidence: Evidence, rows: Description, told: Told, **more: object) -> Document:
    """What a policy's file records of how it was fitted."""
    data = rows.to_dict() | told.to_dict() | {"digest": digest_of(evidence)}
    written: Document = plain({"data": data, **more})
    return written


class Outcomes(ABC):
    """Checked rows of one kind. `audit_kind` is what the JSON of their audit is called."""

    audit_kind: ClassVar[str]

    @property
    def scored(self) -> Source:
        """The rows with one score each, whether or not their outcomes are known."""
        return self.binary

    @property
    @abstractmethod
    def binary(self) -> Source:
        """The rows, for what takes one score a row."""

    @property
    @abstractmethod
    def judged(self) -> Source:
        """The forecasts that the verdict and the binned errors are about."""

    @property
    @abstractmethod
    def remarks(self) -> Remarks:
        """What the door noticed."""

    @abstractmethod
    def refuse_unused(self, cost_matrix: object = None, **of_one_score: object) -> None:
        """Refuse whichever of these options were given and belong to another kind."""

    def matching(self, conventions: Conventions) -> Conventions:
        """How to read other rows, so that they are of this kind and agree with these."""
        return conventions

    @abstractmethod
    def study(self, plan: Plan, validation: Any, about: About) -> Study | ScoreStudy:
        """`validation` is None, or rows that were read as `matching` says."""

    @abstractmethod
    def population(self, resampling: Resampling, about: About) -> tuple[Population, Description]:
        """The rows, as a reference for others."""

    @abstractmethod
    def rivals(self, plan: ComparisonPlan, about: About) -> ComparisonStudy:
        """Of rows that hold several models."""

    @abstractmethod
    def fit_map(
        self, method: str, in_use: CalibrationMap | None, warn: Callable[[Caution], None]
    ) -> CalibrationMap | SoftmaxMap: ...

    @abstractmethod
    def fit_policy(self, recipe: Recipe, about: About) -> AnyPolicy: ...

    @abstractmethod
    def metric(self, name: str) -> float:
        """The "brier" score, the "log_loss" or the "roc_auc"."""

    @abstractmethod
    def metric_interval(self, name: str, method: str, resampling: Resampling) -> Estimate: ...
