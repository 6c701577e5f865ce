"""A monitor's findings, which with its history are also its state."""

from typing import Literal

from calibrant.errors import InputError
from calibrant.policy.maps import CalibrationMap
from calibrant.records import Absent, sparse
from calibrant.report.blocks import Answer, Blocks, Heading, Method, Provenance
from calibrant.report.numbers import capitalized, exact_percent
from calibrant.report.wording import plural, some_of, spelled_out
from calibrant.sections.monitor.batches import Batches, find_batches
from calibrant.sections.monitor.history import History
from calibrant.sections.monitor.watches import ALL_ROWS, Status, Watch, Watches, find_watches
from calibrant.sections.section import Report
from calibrant.stats.recalibration.calibrators import CALIBRATORS
from calibrant.stats.watching.cells import together
from calibrant.stats.watching.process import Rules

_MOST_TOLD = 4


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
    history: History

    def mending_map(self, segment: str = ALL_ROWS) -> CalibrationMap:
        """The map that the alarm names, fitted on the batches since the break."""
        if segment not in self.watches or not (broke := self.watches[segment].broke):
            raised = some_of([repr(each.name) for each in self.watches if each.broke] or ["none"])
            raise InputError(f"There is no alarm for {segment!r}; those with one are {raised}.")
        judged = [entry for entry in self.history if entry.has_outcomes]
        names, watch = [entry.name for entry in judged], self.watches[segment]
        since = judged[names.index(broke.began) : names.index(broke.until) + 1]
        keys = {s.key for entry in judged for s in entry.segments if s.name == watch.name}
        if watch is self.watches[0]:
            cells = [entry.whole.cells for entry in since]
        else:
            cells = [s.cells for entry in since for s in entry.segments if s.key in keys]
        return CALIBRATORS[broke.method](together(cells))

    def _blocks(self) -> Blocks:
        whole, batches, rules = self.watches[0], self.batches, self.settings
        facts = f"{len(batches):,} {'batch' if len(batches) == 1 else 'batches'}"
        facts += f", {whole.rows:,} rows with outcomes, {whole.events:,} events"
        facts += f", under policy {self.policy}" * bool(self.policy)
        yield Heading("Calibration monitor", facts, f"Monitor: {facts}")
        is_sound = self.status == "ok"
        yield Answer(
            "Status", self.sentence, "bad" if not is_sound else "good" if whole.rows else "unsure"
        )
        alarmed = _alarmed(self.watches)
        for watch in alarmed[:_MOST_TOLD]:
            label = "What broke" if watch is whole else watch.name
            said = f"Since {watch.broke.when}, {watch.broke.how}."
            yield Answer(label, f"{said} {capitalized(watch.broke.cure)} would mend that.")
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
    first = alarmed[0]
    by = " by segment" * (first is not whole or len(alarmed) > 1)
    return (
        f"Audit the rows since {first.broke.began}{by}, and look for a cause. If the change is to "
        "last, recalibrate what broke and start a new monitor, since this alarm stands."
    )


def _sentence(watches: Watches, batches: Batches, rules: Rules) -> str:
    whole, alarmed = watches[0], _alarmed(watches)
    if not whole.rows:
        return "No alarm: there are no outcomes yet."
    if not alarmed:
        judged = [batch.name for batch in batches if batch.events is not None]
        side = "too low" if rules.one_sided else "off"
        return (
            f"No alarm: up to {judged[-1]}, the odds are not shown to be {side} by more than "
            f"{exact_percent(rules.tolerance)}."
        )
    names = [watch.name for watch in alarmed if watch is not whole]
    segments = f"{plural('segment', len(names))} {some_of(names)}" if names else ""
    first = alarmed[0]
    if first is whole:
        also = f" It is also shown in {segments}." * bool(names)
        broke = f"broke in {first.broke.when}"
        if first.broke.latest == batches[0].name:
            broke = "was off from the first batch"
        return f"Alarm: calibration {broke}, as {first.alarm_at} showed.{also}"
    also = " That is enough to show in all the rows too." * bool(whole.broke)
    order = [batch.name for batch in batches]
    shown = min((watch.alarm_at for watch in alarmed), key=order.index)
    return f"Alarm: calibration broke in {segments}, as {shown} first showed.{also}"


def monitoring_of(history: History, rules: Rules, notes: tuple[str, ...] = ()) -> Monitoring:
    watches, batches = find_watches(history, rules), find_batches(history)
    return Monitoring(
        status="alarm" if any(watch.broke for watch in watches) else "ok",
        sentence=_sentence(watches, batches, rules),
        watches=watches,
        batches=batches,
        settings=rules,
        notes=notes,
        policy=history[0].policy if history else None,
        history=history,
    )
