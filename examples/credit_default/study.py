"""Is a threshold of 0.24 really a cost ratio? The credit-default study, from raw data to policy."""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from clients import OUTCOME, URL, download, read_clients
from model import SEED, Model
from sklearn.model_selection import train_test_split

import calibrant as cb
from calibrant.saving import write_text

PUBLISHED_THRESHOLD = 0.24
THRESHOLDS = np.arange(5, 91) / 100
RESAMPLES = 500
# In NT dollars. The data hold no costs, so these are assumptions of a plausible size.
LOSS_GIVEN_DEFAULT, LOST_CLIENT, REVIEW_COST, MOST_REVIEWED = 0.5, 8000, 4000, 0.1


def split(clients: pd.DataFrame) -> list[pd.DataFrame]:
    """80% and 20%, each with the same share of defaults."""
    return list(
        train_test_split(clients, test_size=0.2, stratify=clients[OUTCOME], random_state=SEED)
    )


def write_scores(path: Path, clients: pd.DataFrame, **models: Model) -> Path:
    scores = {name: model.score(clients) for name, model in models.items()}
    write_text(path, clients[[OUTCOME]].assign(**scores).to_csv(index_label="row"))
    return path


def run_study(clients: pd.DataFrame, out: Path) -> None:
    train, test = split(clients)
    fit, validation = split(train)
    full, refit = Model.fit(train), Model.fit(fit)
    test_file = write_scores(out / "test.csv", test, full=full, refit=refit)
    validation_file = write_scores(out / "validation.csv", validation, refit=refit)

    # The full model has seen the validation rows, so only the refit can be tuned on them.
    as_published = {"threshold": PUBLISHED_THRESHOLD, "objective": "f1"}
    full_audit = cb.audit(OUTCOME, "full", data=test_file, **as_published)
    refit_audit = cb.audit(
        OUTCOME,
        "refit",
        data=test_file,
        validation=validation_file,
        grid=THRESHOLDS,
        n_resamples=RESAMPLES,
        **as_published,
    )
    method = refit_audit.recommended
    policy = cb.fit_policy(
        OUTCOME, "refit", data=validation_file, method=method, objective="f1", grid=THRESHOLDS
    )

    for name, audit in (("full", full_audit), ("refit", refit_audit)):
        audit.to_html(out / f"{name}.html")
        write_text(out / f"{name}.json", audit.to_json())
        print(audit, end="\n\n")
    decide_by_exposure(refit, validation, test, out)
    print(conclusions(full_audit, refit_audit))
    refit.save(out / "model.json")
    policy.save(out / "policy.json")
    print(f"Wrote the reports, the model and its policy to {out}", file=sys.stderr)


def decide_by_exposure(
    model: Model, validation: pd.DataFrame, test: pd.DataFrame, out: Path
) -> None:
    """What the published cut-off costs beside a policy that weighs each client's balance."""
    earlier, later = (
        clients[[OUTCOME]].assign(
            score=model.score(clients), loss=LOSS_GIVEN_DEFAULT * clients["BILL_AMT1"].clip(lower=0)
        )
        for clients in (validation, test)
    )
    fit = partial(cb.fit_policy, OUTCOME, "score", data=earlier)
    by_exposure = partial(fit, fn_cost="loss", fp_cost=LOST_CLIENT)
    published = fit(threshold=PUBLISHED_THRESHOLD)
    reviewing = by_exposure(review_cost=REVIEW_COST, max_review=MOST_REVIEWED)
    for name, policy in (("By exposure", by_exposure()), ("With reviews", reviewing)):
        effect = cb.audit(OUTCOME, "score", data=later, policy=policy).policy_effect
        print(f"{name}: {effect.sentence}", end="\n\n")
    change = cb.compare_policies(OUTCOME, "score", published, reviewing, data=later)
    print(change, end="\n\n")
    change.to_html(out / "change.html")
    write_text(out / "change.json", change.to_json())
    reviewing.save(out / "by-exposure.json")


def conclusions(full: cb.Audit, refit: cb.Audit) -> str:
    def with_interval(estimate: cb.Estimate) -> str:
        return f"{estimate:.2f} ({estimate.low:.2f} to {estimate.high:.2f})"

    ece, best = full.metrics["ece"], refit.best_threshold
    rows = [
        ("", "published", "this run"),
        ("Verdict", "calibrated", str(full.verdict)),
        ("ECE", "0.0076", f"{ece:.4f}; if perfect, {ece.perfect_model:.4f}"),
        ("Recalibration", "none", refit.recommended),
        ("Cost ratio at 0.24", "3.17", with_interval(full.threshold.cost_ratio)),
        ("Best F1, by argmax", "0.24 (0.22 to 0.33)", with_interval(best.empirical.threshold)),
        ("Best F1, smooth", "0.27, as F1*/2", with_interval(best.smooth.threshold)),
    ]
    return "\n".join(["Conclusions", *(f"  {a:<20}{b:<21}{c}" for a, b, c in rows)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", nargs="?", type=Path, help="the clients, as CSV; without it they are downloaded")
    add("--out", type=Path, default=Path("output"), help="a folder to write to (default: output)")
    add("--url", default=URL, help="where to download from (default: the UCI repository)")
    arguments = parser.parse_args()
    try:
        arguments.out.mkdir(parents=True, exist_ok=True)
        path = arguments.data or arguments.out / "clients.csv"
        if not (arguments.data or path.exists()):
            print(f"Downloading {arguments.url}", file=sys.stderr)
            download(arguments.url, path)
        run_study(read_clients(path), arguments.out)
    except (cb.InputError, OSError) as error:
        parser.exit(2, f"{parser.prog}: error: {error}\n")


if __name__ == "__main__":
    main()
