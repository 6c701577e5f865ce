"""The checker accepts what is proved, and nothing else."""

import copy
import json
import math
import random
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import pytest

import calibrant as cb
from calibrant.cli import main
from calibrant.losses.algebra.numbers import Budget, working_precision
from calibrant.losses.certifying import argue
from calibrant.losses.checking.arithmetic import UnprovedError
from calibrant.losses.checking.certificate import sealed
from calibrant.losses.checking.gates import Circuit
from calibrant.losses.checking.rules import LEAD, OWN, SUM, Calibration, Partials, Step, Stretch
from calibrant.losses.formulas import parse
from calibrant.losses.infima import minimise
from calibrant.losses.loss import MarginLoss
from calibrant.losses.reading.definitions import read_definition
from calibrant.losses.verdicts import Proof
from tests.losses import further_losses
from tests.losses.proofs.broken_lines import BrokenLine, bends, gap
from tests.losses.proofs.truths import truth
from tests.losses.rewritten_losses import random_loss, spelled

RIVALS = tuple(Fraction(k, 2) for k in range(-4, 9))


def leaves(document, path=()):
    if not isinstance(document, dict | list):
        yield path
        return
    for key in document if isinstance(document, dict) else range(len(document)):
        yield from leaves(document[key], (*path, key))


@pytest.mark.parametrize("loss", ["focal", "label_smoothing", "max(1 - 2*u, 1 - u, 0)"])
def test_a_change_to_any_field_is_rejected(loss):
    document = json.loads(cb.analyze_loss(loss).certificate().to_json())
    assert cb.check_certificate(document).verdict == cb.analyze_loss(loss).verdict
    for *path, last in leaves(document):
        for value in ("7/3", "mirror", None, -1):
            holder = changed = copy.deepcopy(document)
            for key in path:
                holder = holder[key]
            if holder[last] != value:
                holder[last] = value
                with pytest.raises(cb.InputError):
                    cb.check_certificate(changed)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: {"formula": "max(1 - 2*u, 1 - u, 0)"}, "'slope' does not hold"),
        (lambda c: {"formula": "min(exp(-u), (u + 5)**2)"}, "does not hold"),
        (lambda c: {"formula": "1 - u"}, "bounded below"),
        (lambda c: {"formula": "exp(-u) + 0*log(max(0, 9 - u))"}, "finite"),
        (lambda c: {"negative_formula": "2*exp(-u)"}, "labels"),
        (lambda c: {"verdict": "not_calibrated"}, "no witness"),
        (lambda c: {"steps": c.steps[:-1]}, "cover"),
        (lambda c: {"steps": c.steps[1:]}, "cover"),
    ],
)
def test_a_forgery_fails_even_with_its_digest_renewed(change, message):
    certificate = cb.analyze_loss("exp(-u)").certificate()
    with pytest.raises(cb.InputError, match=message):
        cb.check_certificate(sealed(replace(certificate, **change(certificate))))


def test_an_added_key_is_rejected():
    document = cb.analyze_loss("hinge").certificate().to_dict()
    with pytest.raises(cb.InputError, match="no part of a certificate"):
        cb.check_certificate(document | {"note": "proved for focal loss too"})


@pytest.mark.parametrize(
    ("formula", "step", "rule_before", "holds"),
    [
        ("1 - u + u**4", Step(0, 0, "slope"), None, True),
        ("1 - u + 2*(u**4)**0.25", Step(0, 0, "slope"), None, False),  # a kink in disguise
        ("exp(-u)", Step(0, 1, "widening"), "slope", True),
        ("exp(-u) - 9*(u < 0)", Step(0, 1, "widening"), "beaten", False),  # it starts behind
        ("exp(-u)", Step(1, 2, "widening"), "mirror", True),
        ("exp(-u) - 9*(u < 0)", Step(1, 2, "widening"), "beaten", False),
        ("exp(-u)", Step(1, 2, "beaten", (Fraction(1, 2),)), "mirror", True),
        ("exp(-u)", Step(1, 2, "beaten", (Fraction(3),)), "mirror", False),  # not near η = ½
    ],
)
def test_each_rule_by_itself(formula, step, rule_before, holds):
    circuit, ends = Circuit(parse(formula)), (Fraction(step.low), Fraction(step.high))
    claim = Calibration(Partials(circuit, circuit))
    with working_precision():
        assert claim.holds(step, claim.stretch(*ends), rule_before) == holds


def can_argue(formula, is_calibrated):
    """Search for the checker's proof of a verdict, true or false."""
    loss = MarginLoss(formula)
    claims = [Proof("calibrated", [], [], None, RIVALS)]
    if not is_calibrated:
        etas = (Fraction(3, 4), Fraction(51, 100))
        found = ((eta, minimise(loss.risk, eta, Budget(3000))) for eta in etas)
        claims = [Proof("not_calibrated", [], [], witness) for witness in found]
    return any(argue(loss.trees, claim, Budget(6000)) for claim in claims)


def test_no_false_verdict_can_be_argued():
    with working_precision():
        for formula in further_losses.NOT_CALIBRATED:
            assert not can_argue(formula, is_calibrated=True), formula
        for formula in further_losses.CALIBRATED:
            assert not can_argue(formula, is_calibrated=False), formula


def test_on_broken_lines_only_the_exact_verdict_can_be_argued():
    argued = 0
    with working_precision():
        for line in map(BrokenLine, range(60)):
            corners = line.corners()
            is_calibrated = all(gap(corners, eta) > 0 for eta in bends(corners))
            assert not can_argue(line.formula, not is_calibrated), line.formula
            argued += can_argue(line.formula, is_calibrated)
    assert argued > 15


@pytest.mark.parametrize("seed", range(4))
def test_the_checkers_bounds_hold_at_sampled_scores(seed):
    generator, checked = random.Random(seed), 0
    spans = [(0, 1), (Fraction(1, 2), Fraction(5, 8)), (3, 4), (1, math.inf), (16, math.inf)]
    tails = ["-log(erfc(-u)/2)", "abs(1 - u)**1.5/(1 + u*u)", "(2 + u*u)**(-pi)*exp(-u)", "atan(u)"]
    for _ in range(12):
        loss = f"{random_loss(generator)} + {generator.choice(tails)}"
        plain, written = spelled(loss, lambda forms: forms[0]), spelled(loss, generator.choice)
        circuit = Circuit(parse(read_definition(written).formula))
        with working_precision():
            for low, high in spans:
                try:
                    stretch = Stretch(
                        Partials(circuit, circuit), -1, Fraction(low), high + Fraction(0)
                    )
                except UnprovedError:
                    continue
                scores = [low + Fraction(min(high - low, 40)) * Fraction(k, 5) for k in range(1, 6)]
                for own, other in (OWN, SUM, LEAD):
                    true = [own * truth(plain, -t) + other * truth(plain, t) for t in scores]
                    floor, ceiling = stretch.floor((own, other)), stretch.bounds((own, other))[1]
                    assert not any(v < floor or v > ceiling for v in true), (written, low)
                    slope = (true[-1] - true[-2]) / float(scores[-1] - scores[-2])
                    assert not slope < stretch.least_slope((own, other)) - 1e-12, (written, low)
                    checked += floor.is_finite()
    assert checked > 80


def test_the_checker_loads_nothing_of_the_prover_but_the_parser_and_the_intervals(tmp_path):
    cb.analyze_loss("focal").certificate().save(tmp_path / "proof.json")
    program = (
        "import sys, calibrant; calibrant.check_certificate('proof.json');"
        "print(*(m for m in sys.modules if '.losses.' in m and 'checking' not in m))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    shared = {"formulas", "algebra", "algebra.intervals", "algebra.numbers"}
    assert set(loaded.split()) == {f"calibrant.losses.{name}" for name in shared}


def test_the_commands_write_and_check_it(command, tmp_path, capsys):
    path = tmp_path / "proof.json"
    assert command("hinge", "--certificate", str(path))[0] == 0
    assert main(["check", str(path)]) == 0
    assert "φ(u) = max(0, 1 - u) is calibrated" in capsys.readouterr().out
    path.write_text(path.read_text().replace("1 - u", "0 - u"))
    assert main(["check", str(path)]) == 2
    assert "rejected" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("loss", "message"), [("1 - tanh(u**3)", "exact tie"), ("exp(-u) + u*sin(u)", "undecided")]
)
def test_a_verdict_without_a_certificate_says_why(loss, message):
    with pytest.raises(cb.InputError, match=message):
        cb.analyze_loss(loss).certificate()
