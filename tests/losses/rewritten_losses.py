"""Random losses, rewritten by identities, beside a search in arithmetic of high precision."""

import math
import re
from fractions import Fraction
from typing import NamedTuple

from flint import ctx

import calibrant as cb
from tests.losses.proofs.truths import truth

# The spellings of one function of x. The first is the plainest.
IDENTITIES = {
    "P": [
        "1/(1 + exp(-x))", "sigmoid(x)", "(1 - sigmoid(-x))", "(1 + tanh(x/2))/2",
        "exp(x)/(1 + exp(x))", "exp(-softplus(-x))",
    ],
    "S": [
        "log(1 + exp(x))", "softplus(x)", "-log(sigmoid(-x))", "-log(1 - sigmoid(x))",
        "x + softplus(-x)", "max(x, 0) + log1p(exp(-abs(x)))", "np.logaddexp(0, x)",
    ],
    "R": ["max(0, x)", "relu(x)", "(x + abs(x))/2", "where(x > 0, x, 0)", "x - min(x, 0)"],
    "E": ["exp(x)", "1/exp(-x)", "cosh(x) + sinh(x)", "expm1(x) + 1", "exp(x/2)**2"],
}  # fmt: skip
SHAPES = [
    "S(-@)", "P(-@)", "P(-@)**2*S(-@)", "R(1 - @)", "R(1 - @)**2", "E(-@)", "-P(@)**0.5",
    "S(-@)/(S(-@) + S(@))", "-log(P(@) + 0.001)", "P(@)*S(-@)", "-E(-E(-@))", "R(-@)", "S(@)/10",
    "min(2, S(-@))", "(P(@) - 0.8)**2",
]  # fmt: skip
MARGINS = ["u", "u", "(2*u)", "(u/2)", "(u - 0.5)", "(u + 1)"]
SCORES = [*(Fraction(k, 8) for k in range(161)), *(Fraction(2**k) for k in range(5, 9))]


class Checked(NamedTuple):
    verdicts: list[str]
    figures: int
    unknown: int
    contradictions: list[str]


def random_loss(generator):
    shapes = generator.sample(SHAPES, generator.choice([1, 2, 2]))
    scaled = (f"{generator.choice([1, 1, 2, 0.5])}*({shape})" for shape in shapes)
    return " + ".join(shape.replace("@", generator.choice(MARGINS)) for shape in scaled)


def spelled(loss, choose):
    while mark := re.search(r"[PSRE]\(", loss):
        end = mark.end()
        while loss[mark.start() : end].count("(") > loss[mark.start() : end].count(")"):
            end += 1
        spelling = re.sub(r"\bx\b", loss[mark.end() - 1 : end], choose(IDENTITIES[mark[0][0]]))
        loss = f"{loss[: mark.start()]}({spelling}){loss[end:]}"
    return loss


def least_risk(formula, eta, side):
    """On one side of zero: a grid, golden sections in its dips, and a score far out."""

    def risk(t):
        return float(truth(formula, side * t) * eta + truth(formula, -side * t) * (1 - eta))

    risks = list(map(risk, SCORES))
    dips = [at for at in range(161) if risks[at] <= min(risks[max(at - 1, 0) : at + 2])]
    for at in sorted(dips, key=risks.__getitem__)[:3]:
        low, high = SCORES[max(at - 1, 0)], SCORES[at + 1]
        for _ in range(45):
            left, right = (Fraction(float(low + (high - low) * share)) for share in (0.38, 0.62))
            low, high = (low, right) if risk(left) < risk(right) else (left, high)
        risks.append(risk(low))
    return min(*risks, risk(Fraction(10**12)))


def check_spellings(loss, generator, count=3):
    plain, eta = spelled(loss, lambda forms: forms[0]), generator.choice([0.51, 0.625, 0.75, 0.95])
    with ctx.workprec(300):
        opposing = least_risk(plain, eta, -1)
        best = min(opposing, least_risk(plain, eta, 1))
    verdicts, figures, unknown, contradictions = [], 0, 0, []
    for text in [plain, *(spelled(loss, generator.choice) for _ in range(count - 1))]:
        analysis = cb.analyze_loss(text)
        verdicts.append(analysis.verdict)
        at = analysis.at(eta)
        for found, true in ((at.c_star, best), (at.c_opp, opposing), (at.gap, opposing - best)):
            figures, unknown = figures + 1, unknown + math.isnan(found)
            if abs(found - true) > 1e-6:
                contradictions.append(f"{text} at {eta}: {found}, not {true}")
    if {"calibrated", "not_calibrated"} <= set(verdicts):
        contradictions.append(f"{loss}: {verdicts}")
    return Checked(verdicts, figures - unknown, unknown, contradictions)
