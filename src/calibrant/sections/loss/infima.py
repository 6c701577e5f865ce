"""The least conditional risk, of any score and of an opposing one, at chosen values of η."""

import math
from fractions import Fraction

import calibrant as cb
from calibrant.losses.analysis import Analysis
from calibrant.losses.findings import AtEta, Least, Quantity
from calibrant.records import Table
from calibrant.report.blocks import EVIDENCE, Blocks, Shown, TextTable
from calibrant.sections.section import Section

_OVERVIEW_ETAS = tuple(map(Fraction, ("0.6", "0.75", "0.9", "0.99")))
_ON_BOTH_SIDES = tuple(map(Fraction, ("0.1", "0.4", "0.6", "0.9")))
_SIGNS = {True: "proved positive", False: "proved zero", None: "sign not proved"}
_LEADS = {True: "attained at", False: "not attained; approached as", None: "perhaps attained:"}
_STANCES = {True: ", which opposes", False: ", which does not oppose", None: ""}
_MAX_PLACES = 3


class Worked(Table[AtEta], Section):
    """A row for each η that was asked for."""

    def view(self, report: object, /) -> Blocks:
        return (table for findings in self for table in eta_tables(findings))


class Overview(Table[AtEta], Section):
    """A row for each of four usual values of η."""

    def view(self, loss: cb.LossFindings, /) -> Blocks:
        rows = [["η", "C*", "C*opp", "gap", "best score"]]
        for row in self:
            figures = (_written(each, exactly=False) for each in (row.c_star, row.c_opp, row.gap))
            rows.append([row.eta_text, *figures, _places(row.c_star)])
        title = "Least conditional risk, of any score (C*) and of an opposing one (C*opp)"
        shown = Shown.IN_DETAIL if loss.at or loss.verdict.witness else Shown.ALWAYS
        yield TextTable(EVIDENCE, title, rows, (), range(5), shown)


def find_overview(analysis: Analysis) -> Overview:
    etas = _OVERVIEW_ETAS if analysis.is_symmetric else _ON_BOTH_SIDES
    return Overview(analysis.at_eta(eta, quickly=True) for eta in etas)


def infimum_rows(findings: AtEta, exactly: bool) -> list[list[str]]:
    def row(name: str, least: Least) -> list[str]:
        return [name, _written(least, exactly), f"{_LEADS[least.attained]} {_places(least)}"]

    rows = [row("C*, any score", findings.c_star)]
    if findings.c_opp:
        gap = ["gap", _written(findings.gap, exactly), _SIGNS[findings.gap_is_positive]]
        rows += [row("C*opp, opposing", findings.c_opp), gap]
    return rows


def eta_tables(findings: AtEta) -> Blocks:
    title = f"Least conditional risk at η = {findings.eta_text}"
    if findings.c_opp:
        title += f", where the opposing scores are {findings.opposing_set}"
    rows = [["", "value", ""], *infimum_rows(findings, exactly=True)]
    yield TextTable(EVIDENCE, title, rows, [findings.note] if findings.note else [], range(3))
    if shares := findings.score:
        rows = [
            ["", "loss", "weighted share"],
            ["label +1", _written(shares.positive_loss), _written(shares.positive_share)],
            ["label -1", _written(shares.negative_loss), _written(shares.negative_share)],
            ["conditional risk", "", _written(shares.risk)],
        ]
        title = f"The score s = {shares.score_text}{_STANCES[shares.opposes]}"
        yield TextTable(EVIDENCE, title, rows, text_columns=range(3))


def _written(found: Quantity, exactly: bool = True) -> str:
    value, low, high, exact = found.value, found.low, found.high, found.exact
    if math.isnan(low):
        return f"about {value:.6g}"
    if not high - low <= max(1e-9 * abs(low), 1e-40):
        return f"{low:.6g} to {high:.6g}"
    decimal = f"{value:.9g}" if exactly else f"{value:.6g}"
    if not exactly or exact is None or len(exact) > 30 or exact == decimal:
        return decimal
    return f"{exact} {'=' if low == high or len(decimal) < 9 else '≈'} {decimal}"


def _places(least: Least) -> str:
    texts = [place.text for place in least.places]
    return " or ".join(texts[:_MAX_PLACES]) + ", and more" * (len(texts) > _MAX_PLACES)
