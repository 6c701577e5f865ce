"""A monitor's findings, which with its history are also its state."""

from typing import Literal

from calibrant.errors import InputError
from calibrant.policy.maps import CalibrationMap
from calibrant.records import Absent, Table, sparse
from calibrant.report.blocks import Answer, Blocks, Heading, Method, Provenance
from calibrant.report.numbers import exact_percent
from calibrant.report.wording import plural, some_of, spelled_out
from calibrant.sections.monitor.batches import Batches, find_batches
from calibrant.sections.monitor.breaks import rows_of
from calibrant.sections.monitor.history import ALL_ROWS, Entry, History, judged_names, series_in
from calibrant.sections.monitor.watches import Status, Watch, Watches, find_watches
from calibrant.sections.section import Report
from calibrant.stats.recalibration.calibrators import CALIBRATORS
from calibrant.stats.watching.process import Rules

_MOST_TOLD = 4
_AFRESH = "An alarm stands, so then start a new monitor in a new file."


class Monitoring(Report, kw_only=True):
    """A monitor's findings after a batch. The status is "alarm" from when any of its `watches` is.

    `history` holds the sums that the next batch is added to, and `notes` say how this one was read.
    """

    kind: Literal["monitor"] = "monitor"
    status: Status
    sentence: str
    watches: Watches
    batches: Batches
    settings: Rules
    notes: tuple[str, ...] = ()
    policy: str | Absent = sparse()
    history: Table[Entry]

    def mending_map(self, segment: str = ALL_ROWS) -> CalibrationMap:
        """The map that the alarm names, fitted on the batches since the break."""
        if segment not in self.watches or not (broke := self.watches[segment].broke):
            raised = some_of([repr(each.name) for each in self.watches if each.broke] or ["none"])
            raise InputError(f"There is no alarm for {segment!r}; those with one are {raised}.")
        if broke.is_over:
            raise InputError(f"That break was last seen in {broke.last_seen}, so it needs no map.")
        series = next(each for each in series_in(self.history) if each.name == segment)
        ends = map(judged_names(self.history).index, (broke.began, broke.last_seen))
        return CALIBRATORS[broke.method](rows_of(series, *ends))

    def _blocks(self) -> Blocks:
        whole, batches, rules = self.watches[0], self.batches, self.settings
        facts = f"{len(batches):,} {'batch' if len(batches) == 1 else 'batches'}"
        facts += (
            f", {whole.rows:,} rows with outcomes, {whole.events:,} {plural('event', whole.events)}"
        )
        facts += f", under policy {self.policy}" * bool(self.policy)
        yield Heading("Calibration monitor", facts, f"Monitor: {facts}")
        is_sound = self.status == "ok"
        yield Answer(
            "Status", self.sentence, "bad" if not is_sound else "good" if whole.rows else "unsure"
        )
        alarmed = _alarmed(self.watches)
        for watch in alarmed[:_MOST_TOLD]:
            label = "What broke" if watch is whole else watch.name
            earlier = (
                some_of([each.began for each in watch.breaks[:-1]]) if watch.breaks[1:] else ""
            )
            yield Answer(
                label, watch.broke.sentence + f" It also broke in {earlier}." * bool(earlier)
            )
        if alarmed:
            yield Answer("What to do", _advice(alarmed, whole))
        yield from (Answer("Note", note) for note in self.notes)
        yield Method(
            "Monitor",
            "The evidence is a mixture of e-processes, over the batch at which a change began and "
            "over shifts, slopes and stretches of the scores. If the odds are off by a factor of "
            f"at most {1 + rules.tolerance:g}, the chance that there is ever an alarm is at most "
            f"{exact_percent(rules.false_alarm_rate)}.",
        )
        yield Provenance("Settings", spelled_out(vars(rules)))
        yield from super()._blocks()


def _alarmed(watches: Watches) -> list[Watch]:
    """The most evidence first. A segment that has more than all the rows explains their alarm."""
    found = [watch for watch in watches if watch.broke]
    found.sort(key=lambda watch: -watch.log_peak)
    return [watch for watch in found if watch is found[0] or watch is not watches[0]]


def _advice(alarmed: list[Watch], whole: Watch) -> str:
    first = next((watch for watch in alarmed if not watch.broke.is_over), None)
    if first is None:
        return f"Look for the cause of what has passed. {_AFRESH}"
    by = " by segment" * (first is not whole or len(alarmed) > 1)
    return (
        f"Audit the rows since {first.broke.began}{by}, and look for a cause. If the change is to "
        "last, recalibrate what broke. " + _AFRESH
    )


def _sentence(watches: Watches, judged: list[str], rules: Rules) -> str:
    whole, alarmed = watches[0], _alarmed(watches)
    if not whole.rows:
        return "No alarm: there are no outcomes yet."
    if not alarmed:
        beyond = ", beyond what an economy explains" * bool(rules.asset_correlation)
        side = "too low" if rules.one_sided else "off"
        return (
            f"No alarm: up to {judged[-1]}, the odds are not shown to be {side} by more than "
            f"{exact_percent(rules.tolerance)}{beyond}."
        )
    names = [watch.name for watch in alarmed if watch is not whole]
    segments = f"{plural('segment', len(names))} {some_of(names)}" if names else ""
    first = alarmed[0]
    if first is whole:
        also = f" It is also shown in {segments}." * bool(names)
        broke = f"broke in {first.broke.when}"
        if first.broke.began == judged[0]:
            broke = "was off from the first batch"
        return f"Alarm: calibration {broke}, as {first.broke.shown_at} showed.{also}"
    also = " That is enough to show in all the rows too." * bool(whole.broke)
    shown = min((watch.alarm_at for watch in alarmed), key=judged.index)
    return f"Alarm: calibration broke in {segments}, as {shown} first showed.{also}"


def monitoring_of(history: History, rules: Rules, notes: tuple[str, ...] = ()) -> Monitoring:
    watches, batches = find_watches(history, rules), find_batches(history)
    return Monitoring(
        status="alarm" if any(watch.broke for watch in watches) else "ok",
        sentence=_sentence(watches, judged_names(history), rules),
        watches=watches,
        batches=batches,
        settings=rules,
        notes=notes,
        policy=history[0].policy if history else None,
        history=Table(history),
    )
