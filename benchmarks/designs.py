"""Ways to sample a world other than as plain rows. None changes the population that is meant."""

import numpy as np
from scipy.special import expit, ndtr, ndtri


def plain(world, rows, random):
    return *world.draw(rows, random), {}


def exposure(world, rows, random):
    """Skewed weights, unrelated to the outcome."""
    return *world.draw(rows, random), {"sample_weight": random.lognormal(9, 1, rows)}


def downsampled(world, rows, random):
    """One non-event in five is kept, and weighs five."""
    events, scores = world.draw(3 * rows, random)
    kept = events | (random.random(len(events)) < 0.2)
    return events[kept], scores[kept], {"sample_weight": np.where(events[kept], 1.0, 5.0)}


def clustered(clusters):
    """Clusters of uneven size that differ in case mix, and in risk beyond what the scores know."""

    def draw(world, rows, random):
        sizes = random.lognormal(0, 0.5, clusters)
        cluster = random.choice(clusters, rows, p=sizes / sizes.sum())

        def correlated(share):
            own = random.normal(size=rows) * np.sqrt(1 - share)
            return own + random.normal(size=clusters)[cluster] * np.sqrt(share)

        logits = world.centre + world.spread * correlated(0.1)
        return ndtr(correlated(0.05)) < world.truth(logits), expit(logits), {"cluster": cluster}

    return draw


def one_economy(world, rows, random, correlation=0.04):
    """Every row shares one risk factor."""
    scores = world.draw(rows, random)[1]
    luck = random.normal(size=rows) * np.sqrt(1 - correlation) + random.normal() * np.sqrt(
        correlation
    )
    return luck < ndtri(scores), scores, {"asset_correlation": correlation}


DESIGNS = {
    "plain": plain,
    "exposure weights": exposure,
    "downsampled": downsampled,
    "20 clusters": clustered(20),
    "500 clusters": clustered(500),
}
