"""`Monitor`: calibration watched batch by batch, and its state file."""

import datetime
from collections.abc import Hashable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from calibrant.api.call import Call
from calibrant.api.deployed import loaded, under_policy, with_features_of
from calibrant.api.documenting import public
from calibrant.api.inputs import open_rows
from calibrant.api.options import PerRow, require_truth
from calibrant.documents import FilePath
from calibrant.errors import InputError, refuse_unused
from calibrant.evidence.source import through
from calibrant.policy.labels import spell
from calibrant.policy.policy import Policy
from calibrant.policy.scales import Scale
from calibrant.policy.stored import StoredPolicy
from calibrant.saving import locked, require_suffix, write_text
from calibrant.sections.monitor.merging import extended, joined
from calibrant.sections.monitor.reading import entries_of
from calibrant.sections.monitor.result import Monitoring, monitoring_of
from calibrant.sections.monitor.watches import Status
from calibrant.stats.recalibration.calibrators import face_value
from calibrant.stats.watching.process import Rules


class Monitor:
    """Watches a live model's calibration, batch by batch. It may be looked at after every one.

    tolerance: by how much the odds may be off without that being a break.
    false_alarm_rate: the most that the chance of ever raising an alarm may be, within tolerance.
    asset_correlation: how strongly events move together with an economy, which is then no break.
    one_sided: raise an alarm only where risk is understated.

    >>> from calibrant import Monitor, simulated_portfolio
    >>> loans = simulated_portfolio()
    >>> Monitor().update(loans["default"], loans["challenger_pd"], name="2026-03").status
    'ok'
    """

    def __init__(
        self,
        *,
        tolerance: float = 0.05,
        false_alarm_rate: float = 0.05,
        asset_correlation: float = 0.0,
        one_sided: bool = False,
    ) -> None:
        require_truth("one_sided", one_sided)
        rules = Rules(tolerance, false_alarm_rate, asset_correlation, bool(one_sided))
        self._result = monitoring_of((), rules)

    @property
    def result(self) -> Monitoring:
        """The findings after the last batch."""
        return self._result

    @property
    def status(self) -> Status:
        """Either "ok" or "alarm". An alarm stands once it is raised."""
        return self._result.status

    def __repr__(self) -> str:
        return repr(self._result)

    @public
    def update(
        self,
        y_true: PerRow,
        y_score: PerRow,
        *,
        name: Hashable | None = None,
        by: PerRow = None,
        date: PerRow = None,
        period: str | None = None,
        date_order: str | None = None,
        date_origin: str | datetime.date | None = None,
        policy: StoredPolicy | FilePath | None = None,
        identical: bool = False,
        scale: Scale | None = None,
        reverse: bool | None = None,
        pos_label: Hashable | None = None,
        sample_weight: PerRow = None,
        counts: PerRow = None,
        rows: PerRow = None,
        cluster: PerRow = None,
        ignore_case: bool | None = None,
        drop_missing: bool = False,
        data: Any = None,
        outcomes: Any = None,
        on: str | None = None,
        decimal: str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        header: bool | None = None,
        executor: Executor | None = None,
        rows_in_memory: int | None = None,
        progress: bool = False,
    ) -> Monitoring:
        """Add a batch, and give the findings. One that is refused changes nothing.

        y_true: the outcomes, or None while they are not known. Give them later under the same name.
        name: of the batch; by default, its number.
        by: segments to watch as well.
        date, period, date_order, date_origin: replay a history, with a batch for each period.
        policy: watch the probabilities of this policy. A repair finds its features in `data`.
        identical: take a batch although an earlier one had the very same scores and outcomes.
        """
        call = Call(locals())
        require_truth("identical", identical)
        if not (called := "" if name is None else spell(name)) and name is not None:
            raise InputError("name must not be empty.")
        if date is not None:
            refuse_unused("with date, whose periods name the batches", name=name)
        conventions, deployed = call.conventions, None if policy is None else loaded(policy)
        if deployed is not None:
            if not isinstance(deployed, Policy):
                raise InputError("A monitor watches one probability a row, not many classes.")
            conventions = under_policy(conventions, scale, reverse, deployed)._replace(grading=None)
        elif conventions.scale == "raw":
            raise InputError("Raw scores have no calibration to watch. Give their policy too.")
        optional = ["y_true"] if y_true is None else []
        given = with_features_of([conventions.repairing], call.given, data is not None)
        with open_rows(given, conventions, call.origin, optional=optional) as found:
            # A repair is made as the rows are read.
            in_use = deployed._after_repair.map if deployed else face_value(conventions.scale)
            source = through(found.outcomes.scored, in_use)
            checksum = deployed.checksum if deployed else None
            entries, notes = entries_of(source, called, conventions.period, checksum)
        history = extended(self._result.history, entries, identical)
        self._result = monitoring_of(history, self._result.settings, (*found.about.notes, *notes))
        return self._result

    def save(self, path: FilePath) -> None:
        """Write the state, whole or not at all. Batches that the file has gained are kept.

        The state is the JSON of the findings, and holds no rows.
        """
        with _held(path) as stored:
            if stored is not None:
                self._join(stored.result, path)
            self._write(path)

    def _join(self, stored: Monitoring, path: FilePath) -> None:
        if stored.settings != self._result.settings:
            raise InputError(
                f"{path} holds a monitor with other settings. Save under another name."
            )
        history = joined(stored.history, self._result.history)
        if history is not self._result.history:
            self._result = monitoring_of(history, stored.settings, self._result.notes)

    def _write(self, path: FilePath) -> None:
        write_text(path, self._result.to_json() + "\n")

    @staticmethod
    def load(path: FilePath) -> Monitor:
        """Read the state that `save` or `calibrant monitor` wrote."""
        monitor = Monitor()
        monitor._result = Monitoring.load(path)
        return monitor


@contextmanager
def _held(path: FilePath) -> Iterator[Monitor | None]:
    require_suffix(path, "JSON")
    with locked(path):
        yield Monitor.load(path) if Path(path).expanduser().exists() else None


@contextmanager
def updating(path: FilePath, **settings: Any) -> Iterator[Monitor]:
    """The file's monitor or a new one, which no other process can change until it is saved."""
    with _held(path) as stored:
        monitor = stored or Monitor(**settings)
        require_settings(monitor, settings)
        yield monitor
        monitor._write(path)


def require_settings(monitor: Monitor, settings: dict[str, Any]) -> None:
    for name, value in settings.items():
        if (own := getattr(monitor.result.settings, name)) != value:
            raise InputError(
                f"This monitor began with {name}={own}, which holds for all of its batches. Leave "
                f"out --{name.replace('_', '-')}, or start another monitor."
            )
