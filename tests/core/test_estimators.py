import numpy as np
import pytest
from pytest import approx
from sklearn.datasets import make_classification
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import calibrant as cb
from calibrant.estimators import CalibratedClassifier, scorer

X, Y = make_classification(4000, n_redundant=10, weights=[0.8], flip_y=0.05, random_state=0)
TRAIN, TEST = slice(2000), slice(2000, None)


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([CalibratedClassifier()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_scores_are_cross_fitted():
    tree = CalibratedClassifier(DecisionTreeClassifier(random_state=0)).fit(X[TRAIN], Y[TRAIN])
    assert tree.predict_proba(X[TEST]).max() < 0.98


def test_a_frozen_model_is_left_alone():
    bayes = GaussianNB().fit(X[:500], Y[:500])
    model = CalibratedClassifier(FrozenEstimator(bayes), fn_cost=5).fit(X[TRAIN], Y[TRAIN])
    scores = bayes.predict_proba(X)[:, 1]
    assert model.policy_.checksum == cb.fit_policy(Y[TRAIN], scores[TRAIN], fn_cost=5).checksum
    assert np.array_equal(model.predict(X), model.policy_.decide(scores))
    assert scorer("log_loss")(model, X[TEST], Y[TEST]) > scorer("log_loss")(bayes, X[TEST], Y[TEST])


def test_margins_and_a_named_event():
    labels = np.where(Y, "bad", "good")
    model = CalibratedClassifier(LinearSVC(), pos_label="bad", min_recall=0.9).fit(
        X[TRAIN], labels[TRAIN]
    )
    assert np.mean(model.predict(X[TEST])[Y[TEST] == 1] == "bad") == approx(0.9, abs=0.05)
    assert model.predict_proba(X[TEST])[:, 0].mean() == approx(Y.mean(), abs=0.03)


def test_in_a_pipeline_and_a_search():
    pipeline = make_pipeline(StandardScaler(), CalibratedClassifier(GaussianNB(), cv=3))
    grid = {"calibratedclassifier__method": ["none", "auto"]}
    search = GridSearchCV(pipeline, grid, scoring=scorer(cb.ece, n_bins=5), cv=2).fit(X, Y)
    assert search.best_params_ == {"calibratedclassifier__method": "auto"}
