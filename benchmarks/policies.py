"""Policies against the best rule under the true risks, and the error rates of what is said of them.

Run with `python -m benchmarks.policies [SEED] [TRIALS]`, where the peers are installed.
"""

import sys
from dataclasses import replace

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import expit, logit, ndtri
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV

import calibrant as cb
from benchmarks.evidence import DESIGNS, QUICK, covers
from benchmarks.reporting import print_rates, print_table, run_all, seeded
from benchmarks.rough_worlds import family

ROWS = 20_000
SMOOTH, ROUGH = ("shift", "slope"), ("step", "staircase", "tail", "wave")
UNSEEN = ("sawtooth", "twin spikes", "random walk")
# The losses of a population, as so many equally likely values with a mean of 1.
SIZES = np.exp(ndtri((np.arange(60) + 0.5) / 60))
SIZES /= SIZES.mean()


def rising_world(shape, random):
    """With at least 1,000 events to expect, and a risk that never falls."""
    while True:
        world = family(shape, random.uniform(0.06, 0.3), random)(random.uniform(0.2, 0.8))
        world = replace(world, risks=isotonic_regression(world.risks, weights=world.shares).x)
        if 0.052 < world.shares @ world.risks < 0.5:
            return world


def typical_scores(world):
    """Scores that are not tied are drawn a little above the world's own."""
    return world.scores if world.is_tied else expit(logit(world.scores) + 5e-6)


class Task:
    """A false alarm costs 1. A miss costs `miss`, times a row's size if costs are `by_row`."""

    def __init__(self, world, by_row, reviews, random):
        rate = world.shares @ world.risks
        self.miss, self.by_row = (1 - rate) / rate * random.uniform(0.4, 1.5), by_row
        dearest = self.miss / (1 + self.miss)
        self.review = dearest * random.uniform(0.3, 0.8) if reviews else np.inf
        sizes = SIZES if by_row else np.ones(1)
        spread = typical_scores(world)
        self.scores, self.risks, self.shares = (
            np.repeat(each, len(sizes)) for each in (spread, world.risks, world.shares / len(sizes))
        )
        self.losses = self.miss * np.tile(sizes, len(world.scores))

    def draw_losses(self, rows, random):
        return self.miss * (random.choice(SIZES, rows) if self.by_row else np.ones(rows))

    def prices(self, risks):
        """Of accepting, reviewing and flagging each row of the population."""
        return np.array([risks * self.losses, np.full(len(risks), self.review), 1 - risks])

    def cost(self, actions):
        return self.shares @ np.choose(actions, self.prices(self.risks))

    def options(self, losses):
        review = {"review_cost": self.review} if self.review < np.inf else {}
        return {"fn_cost": losses if self.by_row else self.miss, **review}

    def actions(self, policy):
        words = policy.action(self.scores, **{"fn_cost": self.losses} if policy.row_costs else {})
        return (words == "review") + 2 * (words == "flag")


class Scores(ClassifierMixin, BaseEstimator):
    """A model whose one feature is its probability."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, 0], X[:, 0]])

    def predict(self, X):
        return (X[:, 0] > 0.5).astype(int)


def by_calibrant(task, events, scores, losses):
    return task.actions(cb.fit_policy(events, scores, **task.options(losses), **QUICK))


def by_scikit_learn(task, events, scores, losses):
    """It has no review, so each of the two cuts is tuned for its own pair of actions."""

    def flags(below, above):
        scoring = make_scorer(lambda _, flagged: -np.where(flagged, above, below).sum())
        model = Scores().fit(scores, events)
        tuned = TunedThresholdClassifierCV(model, scoring=scoring, cv="prefit", refit=False)
        return tuned.fit(scores[:, None], events).predict(task.scores[:, None])

    if task.review == np.inf:
        return 2 * flags(events * losses, 1 - events)
    return np.maximum(flags(events * losses, task.review), 2 * flags(task.review, 1 - events))


def by_empulse(calibrator):
    """It has no review either, so there its probabilities go through the best rule."""

    def decide(task, events, scores, losses):
        from empulse.models import CSThresholdClassifier

        model = CSThresholdClassifier(Scores(), calibrator=calibrator, random_state=0)
        model.fit(scores[:, None], events, fp_cost=1, fn_cost=losses)
        if task.review == np.inf:
            return 2 * model.predict(task.scores[:, None], fp_cost=1, fn_cost=task.losses)
        return task.prices(model.predict_proba(task.scores[:, None])[:, 1]).argmin(axis=0)

    return decide


DECIDERS = {
    "Calibrant": by_calibrant,
    "scikit-learn": by_scikit_learn,
    "empulse, sigmoid": by_empulse("sigmoid"),
    "empulse, isotonic": by_empulse("isotonic"),
}
RULES = {"costs by row": (True, False), "review band": (False, True), "both": (True, True)}


def regrets(rule, shapes, seed, trials, names=tuple(DECIDERS)):
    """For each trial and decider, the cost beyond the best rule's, as a share of that."""
    random, found = seeded(seed, rule, shapes), []
    for trial in range(trials):
        world = rising_world(shapes[trial % len(shapes)], random)
        task, (events, scores, _) = Task(world, *RULES[rule], random), world.draw(ROWS, random)
        rows = events.astype(int), scores, task.draw_losses(ROWS, random)
        best = task.cost(task.prices(task.risks).argmin(axis=0))
        found.append([task.cost(DECIDERS[name](task, *rows)) / best - 1 for name in names])
    return np.array(found)


def intervals(random, design, rule, rows):
    """A policy is fitted on other rows. Its audit, and a change to it, meet the truth."""
    world = rising_world(random.choice([*SMOOTH, *ROUGH, *UNSEEN]), random)
    task, (events, scores, _) = Task(world, *RULES[rule], random), world.draw(3000, random)
    options = task.options(task.draw_losses(3000, random))
    policy = cb.fit_policy(events, scores, **options, **QUICK)
    old = cb.Policy(policy.map, float(np.quantile(scores, random.uniform(0.5, 0.9))))
    events, scores, given = world.draw(rows, random, design)
    given["fn_cost"] = task.options(task.draw_losses(len(events), random))["fn_cost"]
    effect = cb.audit(events, scores, policy=policy, **given, **QUICK).policy_effect
    change = cb.compare_policies(events, scores, old, policy, **given).cost_change
    cost, outcome = task.cost(task.actions(policy)), {}
    if task.by_row:
        proposed = cb.audit(events, scores, **given, **QUICK).policy_effect
        design_only = {key: each for key, each in given.items() if key != "fn_cost"}
        rule = replace(policy, map=cb.recalibrate(events, scores, **design_only), review=None)
        gain = task.cost(2 * (task.scores >= proposed.single_cut)) - task.cost(task.actions(rule))
        outcome["gain without a policy"] = covers(proposed.gain, gain)
    return outcome | {
        "cost": covers(effect.cost, cost),
        "gain over one cut": covers(
            effect.gain, task.cost(2 * (task.scores >= effect.single_cut)) - cost
        ),
        "change of policy": covers(change, cost - task.cost(task.actions(old))),
    }


def grades(random, design, count):
    world = rising_world(random.choice([*SMOOTH, *ROUGH, *UNSEEN]), random)
    events, scores, options = world.draw(ROWS, random, design)
    try:
        policy = cb.fit_policy(events, scores, grades=count, threshold=0.5, **options)
    except cb.InputError:
        return {"refused": True}
    spread = typical_scores(world)
    _, places = np.unique(policy.grade(spread), return_inverse=True)
    true = np.bincount(places, world.shares * world.risks) / np.bincount(places, world.shares)
    return {"refused": False, "true rates all rise": bool((np.diff(true) > 1e-9).all())}


def limits(random, design):
    """Two limits, with 95% assurance that both hold."""
    world = rising_world(random.choice([*SMOOTH, *ROUGH, *UNSEEN]), random)
    events, others = world.shares * world.risks, world.shares * (1 - world.risks)
    middle = np.searchsorted(np.cumsum(events), 0.3 * events.sum())
    recall, specificity = events[middle:].sum() / events.sum(), others[:middle].sum() / others.sum()
    wanted = {"min_recall": recall - 0.07, "min_specificity": max(specificity - 0.07, 0.01)}
    outcomes, scores, options = world.draw(8000, random, design)
    try:
        cut = cb.choose_threshold(outcomes, scores, **wanted, assurance=0.95, **options).value
    except cb.InputError:
        return {"refused": True}
    flagged = typical_scores(world) >= cut
    held = events[flagged].sum() / events.sum(), others[~flagged].sum() / others.sum()
    return {"refused": False, "both hold": bool((np.array(held) >= [*wanted.values()]).all())}


SETTINGS = {
    "Coverage of a policy's figures: design, rule, rows": (
        intervals,
        [("plain", "both", 1000), ("plain", "review band", 5000)]
        + [(design, "costs by row", 5000) for design in DESIGNS],
    ),
    "Chosen grades: design, grades": (grades, [("plain", 10), *((d, 5) for d in DESIGNS)]),
    "Two limits with 95% assurance: design": (limits, [(design,) for design in DESIGNS]),
}


def main(seed="report", trials=200):
    kinds = {"smooth": SMOOTH, "rough": ROUGH, "rough, unseen": UNSEEN}
    settings = [(rule, kind) for rule in RULES for kind in kinds]
    jobs = [(rule, kinds[kind], seed, int(trials) // 4) for rule, kind in settings]
    rows = []
    for setting, found in zip(settings, run_all(regrets, jobs), strict=True):
        means, ours = found.mean(axis=0), found[:, 0]
        figures = f"{(ours <= 0.01).mean():.0%}", *(f"{each:.2%}" for each in means)
        rows.append([*setting, *figures, f"{means[0] / means[1:].min():.2f}"])
    header = ["rule", "worlds", "within 1%", *DECIDERS, "over the best peer"]
    print_table("Mean cost beyond the best rule", header, rows)
    print_rates(SETTINGS, seed, int(trials))


if __name__ == "__main__":
    main(*sys.argv[1:])
