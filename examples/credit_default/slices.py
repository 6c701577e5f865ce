"""Where does a logistic scorecard go wrong, and can rules that a validator can read mend it?"""

import argparse
from pathlib import Path

import numpy as np
from clients import FEATURES, OUTCOME, read_clients
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import calibrant as cb

PROTECTED = ["SEX", "MARRIAGE", "AGE"]


def main(path: Path) -> None:
    clients = read_clients(path)
    usable = [name for name in FEATURES if name not in PROTECTED]
    places = np.split(np.random.default_rng(0).permutation(len(clients)), 3)
    model = make_pipeline(StandardScaler(), LogisticRegression())
    model.fit(clients[usable].iloc[places[0]], clients[OUTCOME].iloc[places[0]])
    clients["pd"] = model.predict_proba(clients[usable])[:, 1]
    validation, test = (clients.iloc[each] for each in places[1:])

    # Search every feature, to learn whom the model wrongs. Repair by the lawful ones alone.
    before = cb.audit(OUTCOME, "pd", data=test, features=FEATURES)
    policy = cb.fit_policy(OUTCOME, "pd", data=validation, features=usable, cost_ratio=3)
    after = cb.audit(OUTCOME, "pd", data=test, features=FEATURES, policy=policy)
    print(policy.repair)
    for name, audit in (("Before", before), ("After", after)):
        print(f"\n{name}: {audit.verdict}, with a log loss of {audit.metrics['log_loss']:.4f}.")
        for each in audit.slices:
            print(f"  {each.rule}: {each.rows:,} rows, {each.forecast:.1%} for {each.observed:.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clients", type=Path, help="the data, such as output/clients.csv")
    main(parser.parse_args().clients)
