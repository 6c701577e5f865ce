"""The SQL of a policy for two classes: its probability, its action and its grade."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from calibrant.policy.costs import ACTIONS
from calibrant.policy.forms import ScoreForm
from calibrant.policy.grading import Grading
from calibrant.policy.names import ColumnNames
from calibrant.policy.policy import Policy
from calibrant.policy.scales import Floats
from calibrant.policy.scores import MAX_AMOUNT, score_range
from calibrant.policy.sql.columns import Column, accepted_range, only_if
from calibrant.policy.sql.dialects import dialect_named
from calibrant.policy.sql.formulas import probability_pieces
from calibrant.policy.sql.pieces import as_case, held, search
from calibrant.policy.sql.repair import RepairSql
from calibrant.policy.sql.score import score_in

# PostgreSQL raises an error where a product underflows, so smaller factors are taken as 0.
_LEAST_FACTOR = 1e-150
# An engine rounds a repaired probability in its own way, and one that is at a cut must reach it.
_ROUNDING = 1 - 1e-12


class Items:
    """Each is one expression, which is NULL for a row that Python would refuse."""

    def __init__(self, policy: Policy, columns: ColumnNames, dialect: str | None) -> None:
        self._policy, self._dialect = policy, dialect_named(dialect)
        self._score = score_in(policy.map, columns, self._dialect)

    def probability(self) -> str:
        if self._policy.repair:
            return self._of_probability(lambda probability: probability, "DOUBLE")
        case = self._probability_of(self._score.rising)
        return self._dialect.result.format(self._score.if_valid(case))

    def _probability_of(self, rising: str) -> str:
        calibration, dialect, scale = self._policy.map, self._dialect, self._policy.scale
        low, high = score_range(scale)

        def probabilities(scores: Floats) -> Floats:
            return calibration.evaluate(scores.clip(low, high))

        pieces = probability_pieces(calibration, dialect)
        if scale == "probability":
            pieces = held(pieces, low, high)
        return as_case(pieces, probabilities, accepted_range(scale), rising, dialect)

    def action(self, costs: Mapping[str, str | float], as_words: bool) -> str:
        """The action's name, or else 1 where it is to flag and 0 where not."""
        results = list(map(self._dialect.text, ACTIONS)) if as_words else ["0", "0", "1"]
        if costs:
            return self._by_costs(costs, results, "VARCHAR" if as_words else "BIGINT")
        (accepted, reviewed, flagged), policy = results, self._policy
        if policy.repair:
            review_from = (
                policy.threshold if policy.review_threshold is None else policy.review_threshold
            )
            starts = {-math.inf: accepted, review_from: reviewed, policy.threshold: flagged}
            return self._by_probability(starts, "VARCHAR" if as_words else "BIGINT")
        cases = self._score.cases(policy.threshold, flagged)
        if as_words and policy.review_threshold is not None:
            cases += "\n  " + self._score.cases(policy.review_threshold, reviewed)
        return self._score.if_valid(f"CASE {cases} ELSE {accepted} END")

    def _stages(self, *carried: str) -> list[list[str]]:
        """The last has the probability, which is NULL where the score is, and the `carried`."""
        dialect, score, earlier = self._dialect, self._score, self._dialect.staging.reference
        # The score has a stage of its own, which keeps the map's CASE shallow enough for SQLite.
        given, places = [score.if_valid(score.rising), *carried], range(1, len(carried) + 1)
        mapped = dialect.result.format(
            f"{self._probability_of(earlier(0, 0))} + 0 * {earlier(0, 0)}"
        )
        stages = [given, [mapped, *(earlier(0, at) for at in places)]]
        if self._policy.repair:
            repair = RepairSql(self._policy.repair, dialect, len(given))
            stages[0] += repair.inputs
            stages[1].append(repair.correction)
            log_odds = repair.log_odds(earlier(1, 0), earlier(1, len(carried) + 1))
            for stage, value in enumerate([log_odds, repair.probability(earlier(2, 0))], 1):
                stages.append([value, *(earlier(stage, at) for at in places)])
        return stages

    def _of_probability(self, result: Callable[[str], str], kind: str) -> str:
        stages, staging = self._stages(), self._dialect.staging
        return staging.expression(stages, result(staging.reference(len(stages) - 1, 0)), kind)

    def _by_probability(self, starts: Mapping[float, str], kind: str) -> str:
        branches = [
            (start * _ROUNDING, result) for start, result in starts.items() if start < math.inf
        ]
        return self._of_probability(
            lambda p: only_if(f"{p} IS NOT NULL", search(branches, p, self._dialect)), kind
        )

    def _by_costs(self, costs: Mapping[str, str | float], results: Sequence[str], kind: str) -> str:
        """As `cheapest_action` decides. A NULL in any factor fails every comparison."""
        dialect, (accepted, reviewed, flagged) = self._dialect, results
        stages, earlier = self._stages(*map(self._cost, costs.values())), dialect.staging.reference
        least, factors = (
            dialect.number(_LEAST_FACTOR),
            (earlier(len(stages) - 1, at) for at in range(3)),
        )
        p, fp_cost, fn_cost = (
            f"CASE WHEN {each} < {least} THEN 0 ELSE {each} END" for each in factors
        )
        to_accept, to_flag = earlier(len(stages), 0), earlier(len(stages), 1)
        stages.append([f"{p} * {fn_cost}", f"(1 - {p}) * {fp_cost}"])
        cases = [
            f"WHEN {to_accept} >= {to_flag} THEN {flagged}",
            f"WHEN {to_accept} < {to_flag} THEN {accepted}",
        ]
        if self._policy._worth_review < math.inf:
            bar = dialect.exact_number(self._policy._worth_review)
            cases.insert(0, f"WHEN {to_accept} >= {bar} AND {to_flag} >= {bar} THEN {reviewed}")
        return dialect.staging.expression(stages, f"CASE {' '.join(cases)} END", kind)

    def _cost(self, cost: str | float) -> str:
        if not isinstance(cost, str):
            return self._dialect.result.format(self._dialect.exact_number(cost))
        column = Column(cost, self._dialect)
        return only_if(column.is_between(0, MAX_AMOUNT), column.value)

    def grade(self, grading: Grading) -> str:
        score, policy = self._score, self._policy
        if policy.repair:
            names = map(self._dialect.text, grading.names)
            return self._by_probability(
                dict(zip((-math.inf, *grading.cuts), names, strict=True)), "VARCHAR"
            )
        named = self._named(grading, grading.cuts)
        narrow = grading.cuts_for(ScoreForm.of(policy.scale, policy.reverse, np.float32))
        if score.is_float32 and tuple(narrow) != grading.cuts:
            named = (
                f"CASE WHEN {score.is_float32} THEN {self._named(grading, narrow)} ELSE {named} END"
            )
        return score.if_valid(named)

    def _named(self, grading: Grading, cuts: Sequence[float]) -> str:
        # Of grades that start together, only the last can hold a row.
        names = {
            self._dialect.rounded_up(start): self._dialect.text(name)
            for start, name in zip((-math.inf, *cuts), grading.names, strict=True)
            if start < math.inf
        }
        return search(list(names.items()), self._score.rising, self._dialect)
