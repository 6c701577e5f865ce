"""Train small models under three losses, and read their scores through each loss's link.

The link needs no outcomes: it follows from the loss alone. The data are simulated, so the error
can be measured against the true probabilities.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from calibrant import InputError, analyze_loss

LOSSES = {
    "focal(gamma=2)": lambda margin: -(expit(-margin) ** 2) * log_expit(margin),
    "exponential": lambda margin: np.exp(-margin),
    "hinge": lambda margin: np.maximum(0, 1 - margin),
}


def simulate(rows, rng):
    """Polynomial features of one input, labels of ±1, and the true probabilities."""
    x = rng.uniform(-1, 1, rows)
    truth = expit(3 * x + np.sin(3 * x) - 0.5)
    labels = np.where(rng.random(rows) < truth, 1, -1)
    return np.polynomial.legendre.legvander(x, 5), labels, truth


def train(loss, features, labels):
    start = np.zeros(features.shape[1])
    return minimize(lambda weights: loss(labels * (features @ weights)).mean(), start).x


def main():
    rng = np.random.default_rng(0)
    features, labels, _ = simulate(20_000, rng)
    new_features, _, truth = simulate(20_000, rng)
    print("Mean distance from the true probability")
    for name, loss in LOSSES.items():
        outputs = expit(new_features @ train(loss, features, labels))
        print(f"\n{name}\n  sigmoid output    {np.abs(outputs - truth).mean():.4f}")
        try:
            link = analyze_loss(name).link("probability")
        except InputError as refusal:
            print(f"  refused: {refusal}")
        else:
            print(f"  through the link  {np.abs(link(outputs) - truth).mean():.4f}")


if __name__ == "__main__":
    main()
