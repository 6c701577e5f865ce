import pickle
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
import sklearn
from pytest import approx
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.exceptions import NotFittedError, UnsetMetadataPassedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    PredefinedSplit,
    RandomizedSearchCV,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
    cross_validate,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import calibrant as cb
from calibrant.errors import InputError
from calibrant.estimators import CalibratedClassifier, scorer

# The wrapper may warn only where a test expects it.
pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning",
    "ignore:The least populated class",
    "ignore:The groups parameter is ignored",
)

X, Y = make_classification(4000, n_redundant=10, weights=[0.8], flip_y=0.05, random_state=0)
TRAIN, TEST = slice(2000), slice(2000, None)

N = 120
FEW_X, FEW_Y = X[:N], Y[:N]
MANY_X, MANY_Y = make_classification(N, n_informative=6, n_classes=3, class_sep=2, random_state=0)
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, N)
GROUPS = np.array([f"shop {row % 12}" for row in range(N)], dtype=object)
RISKS = GaussianNB().fit(X, Y).predict_proba(FEW_X)[:, 1]
NUMBERED = np.column_stack([np.arange(N), RISKS])


class Spy(ClassifierMixin, BaseEstimator):
    """Takes rows of a number and a risk, predicts that risk, and records what each fit got."""

    fits: ClassVar[list[dict]] = []

    def __init__(self, dtype="float64"):
        self.dtype = dtype

    def fit(self, X, y, sample_weight=None, extra=None):
        self.classes_ = np.unique(y)
        self.rows_ = np.asarray(X)[:, 0].astype(int)
        self.fits.append({"rows": self.rows_, "sample_weight": sample_weight, "extra": extra})
        return self

    def predict_proba(self, X):
        risks = np.asarray(X)[:, 1].astype(self.dtype)
        return np.column_stack([1 - risks, risks])

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


@pytest.fixture
def fits():
    Spy.fits.clear()
    return Spy.fits


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@pytest.fixture(params=[False, True], ids=["routing off", "routing on"])
def is_routed(request):
    with sklearn.config_context(enable_metadata_routing=request.param):
        yield request.param


def in_pipeline(model):
    return Pipeline([("same", FunctionTransformer()), ("model", model)])


def in_search(model, search=GridSearchCV, cv=2):
    scoring = scorer("brier_score")
    if sklearn.get_config()["enable_metadata_routing"]:
        scoring.set_score_request(sample_weight=True)
    options = {"n_iter": 1} if search is RandomizedSearchCV else {}
    return search(model, {}, scoring=scoring, cv=cv, error_score="raise", **options)


def data_of(model):
    return model.policy_.provenance["data"]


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


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        in_pipeline,
        make_pipeline,
        lambda model: in_pipeline(in_pipeline(model)),
        in_search,
        partial(in_search, search=RandomizedSearchCV),
        lambda model: in_search(in_pipeline(model)),
        lambda model: in_pipeline(in_search(model)),
        lambda model: VotingClassifier([("a", model), ("b", "drop")], voting="soft"),
    ],
    ids=["bare", "pipeline", "one step", "nested", "grid", "randomized", "pipeline in search",
         "search in pipeline", "voting"],
)  # fmt: skip
def test_weights_reach_the_model_in_every_fit(wrap, is_routed, fits):
    spy = Spy().set_fit_request(sample_weight=True) if is_routed else Spy()
    model = CalibratedClassifier(wrap(spy), cv=3, method="platt")
    model.fit(NUMBERED, FEW_Y, sample_weight=WEIGHTS)
    assert {N, N * 2 // 3} <= {len(fit["rows"]) for fit in fits}
    assert all(np.array_equal(fit["sample_weight"], WEIGHTS[fit["rows"]]) for fit in fits)
    expected = cb.recalibrate(FEW_Y, RISKS, "platt", sample_weight=WEIGHTS)
    assert model.predict_proba(NUMBERED)[:, 1] == approx(expected(RISKS))


@pytest.mark.parametrize("wrap", [lambda model: model, in_pipeline, in_search])
def test_a_model_that_takes_no_weights_is_named(wrap, is_routed):
    model = CalibratedClassifier(wrap(KNeighborsClassifier()), cv=2)
    with pytest.warns(UserWarning, match="KNeighborsClassifier does not appear to accept") as said:
        model.fit(FEW_X, FEW_Y, sample_weight=WEIGHTS)
    assert said[0].filename == __file__
    assert data_of(model)["weighted"]


def test_an_ensemble_takes_weights_only_if_all_its_members_do():
    stack = StackingClassifier([("bayes", GaussianNB())], KNeighborsClassifier(), cv=2)
    with pytest.warns(UserWarning, match="StackingClassifier does not appear to accept"):
        CalibratedClassifier(stack, cv=2).fit(FEW_X, FEW_Y, sample_weight=WEIGHTS)


def test_routing_takes_weights_through_any_meta_estimator(routing, fits):
    one_each = OneVsRestClassifier(Spy().set_fit_request(sample_weight=True))
    CalibratedClassifier(one_each).fit(NUMBERED, FEW_Y, sample_weight=WEIGHTS)
    assert np.array_equal(fits[0]["sample_weight"], WEIGHTS)


def test_the_default_and_frozen_models_need_no_request(is_routed):
    weighted = LogisticRegression().fit(FEW_X, FEW_Y, sample_weight=WEIGHTS)
    default = CalibratedClassifier().fit(FEW_X, FEW_Y, sample_weight=WEIGHTS)
    assert default.estimator_.coef_ == approx(weighted.coef_)
    frozen = CalibratedClassifier(FrozenEstimator(weighted))
    assert data_of(frozen.fit(FEW_X, FEW_Y, sample_weight=WEIGHTS))["weighted"]


@pytest.mark.parametrize("weights", [-WEIGHTS, WEIGHTS[1:], WEIGHTS[:, None], WEIGHTS * np.nan])
def test_bad_weights_are_refused(weights, fits):
    with pytest.raises(InputError, match="sample_weight must be"):
        CalibratedClassifier(Spy()).fit(NUMBERED, FEW_Y, sample_weight=weights)
    assert not fits


@pytest.mark.parametrize("container", [np.array, list, partial(pd.Series, index=range(N, 0, -1))])
def test_fit_parameters_with_a_value_a_row_follow_their_rows(container, fits):
    model = CalibratedClassifier(in_pipeline(Spy()))
    model.fit(NUMBERED, FEW_Y, model__extra=container(range(N)))
    assert [list(fit["extra"]) for fit in fits] == [list(fit["rows"]) for fit in fits]


@pytest.mark.parametrize("value", [3, np.float64(3), [1, 2], "x" * N, dict.fromkeys(range(N))])
def test_other_fit_parameters_arrive_whole(value, fits):
    CalibratedClassifier(Spy(), cv=2).fit(NUMBERED, FEW_Y, extra=value)
    assert [fit["extra"] for fit in fits] == [value] * 3


def test_routing_follows_requests_and_aliases(routing, fits):
    spy = Spy().set_fit_request(sample_weight=False, extra="number")
    model = CalibratedClassifier(in_pipeline(spy))
    model.fit(NUMBERED, FEW_Y, sample_weight=WEIGHTS, number=np.arange(N))
    assert all(fit["sample_weight"] is None for fit in fits)
    assert all(np.array_equal(fit["extra"], fit["rows"]) for fit in fits)
    with pytest.raises(TypeError, match="stray"):
        model.fit(NUMBERED, FEW_Y, stray=1)
    with pytest.raises(UnsetMetadataPassedError):
        CalibratedClassifier(Spy()).fit(NUMBERED, FEW_Y, sample_weight=WEIGHTS)


def assert_groups_whole(fits):
    assert len(fits) > 1
    for fit in fits:
        assert np.isin(GROUPS, GROUPS[fit["rows"]]).sum() == len(fit["rows"])


@pytest.mark.parametrize("options", [{}, {"cv": None}, {"cv": 3}, {"cv": GroupKFold(3)}])
def test_groups_stay_whole(options, is_routed, fits):
    model = CalibratedClassifier(Spy(), **options).fit(NUMBERED, FEW_Y, groups=GROUPS)
    assert_groups_whole(fits)
    assert data_of(model)["clustered"]


@pytest.mark.parametrize("wrap", [lambda model: model, in_pipeline])
def test_groups_reach_an_inner_search(wrap, is_routed, fits):
    search = in_search(Spy(), cv=GroupKFold(2))
    CalibratedClassifier(wrap(search), cv=3).fit(NUMBERED, FEW_Y, groups=GROUPS)
    assert_groups_whole(fits)


def test_an_outer_loop_routes_groups_and_weights_to_the_wrapper(routing, fits):
    model = CalibratedClassifier(Spy().set_fit_request(sample_weight=True), cv=2)
    cross_validate(
        model.set_fit_request(sample_weight=True),
        NUMBERED,
        FEW_Y,
        cv=GroupKFold(2),
        scoring=scorer("ece").set_score_request(sample_weight=False),
        params={"groups": GROUPS, "sample_weight": WEIGHTS},
    )
    assert_groups_whole(fits)
    assert all(np.array_equal(fit["sample_weight"], WEIGHTS[fit["rows"]]) for fit in fits)


@pytest.mark.parametrize("cv", [KFold(3), list(KFold(3).split(FEW_X))], ids=["splitter", "pairs"])
def test_a_split_that_divides_a_group_is_named(cv, is_routed):
    with pytest.warns(UserWarning, match="one group on both sides"):
        CalibratedClassifier(Spy(), cv=cv).fit(NUMBERED, FEW_Y, groups=GROUPS)


@pytest.mark.parametrize(
    ("groups", "cause"), [(np.arange(N) % 3, "3 whole groups"), (GROUPS[1:], "each of the 120")]
)
def test_groups_that_make_no_folds_are_refused(groups, cause):
    with pytest.raises(InputError, match=cause):
        CalibratedClassifier(Spy()).fit(NUMBERED, FEW_Y, groups=groups)


LATE = np.arange(N) >= 40


@pytest.mark.parametrize("is_frozen", [False, True])
@pytest.mark.parametrize(
    ("make_cv", "rows"),
    [
        (lambda: TimeSeriesSplit(2), LATE),
        (lambda: PredefinedSplit(np.where(LATE, np.arange(N) % 2, -1)), LATE),
        (lambda: [(~LATE, LATE)], LATE),
        (lambda: (pair for pair in [(list(range(40)), list(range(40, N)))]), LATE),
        (LeaveOneOut, slice(None)),
        (lambda: 4, slice(None)),
    ],
    ids=["time", "predefined", "masks", "generator", "leave one out", "number"],
)
def test_only_held_out_rows_take_part(make_cv, rows, is_frozen):
    spy = FrozenEstimator(Spy().fit(NUMBERED, FEW_Y)) if is_frozen else Spy()
    model = CalibratedClassifier(spy, cv=make_cv(), method="platt")
    model.fit(NUMBERED, FEW_Y, sample_weight=WEIGHTS)
    expected = cb.recalibrate(FEW_Y[rows], RISKS[rows], "platt", sample_weight=WEIGHTS[rows])
    assert model.predict_proba(NUMBERED)[:, 1] == approx(expected(RISKS))


@pytest.mark.parametrize(
    "cv",
    [
        RepeatedStratifiedKFold(n_splits=2, n_repeats=8, random_state=0),
        ShuffleSplit(20, test_size=0.4, random_state=0),
    ],
)
@pytest.mark.parametrize("weight", [None, 2, 0.5])
def test_a_row_counts_once_however_often_it_is_held_out(cv, weight):
    model = CalibratedClassifier(GaussianNB(), cv=cv).fit(X[:600], Y[:600], sample_weight=weight)
    assert data_of(model)["effective_rows"] == approx(600, rel=0.3)


def test_rows_held_out_more_often_weigh_no_more():
    everything = np.arange(N)
    cv = [(everything, everything)] + [(everything, np.flatnonzero(FEW_Y))] * 3
    model = CalibratedClassifier(Spy(), cv=cv, method="isotonic").fit(NUMBERED, FEW_Y)
    assert model.predict_proba(NUMBERED)[:, 1].mean() == approx(FEW_Y.mean())


@pytest.mark.parametrize(
    "cv", [RepeatedStratifiedKFold(n_splits=2, random_state=0), TimeSeriesSplit(2)]
)
def test_a_number_of_alerts_is_out_of_the_rows_given(cv):
    model = CalibratedClassifier(Spy(), cv=cv, max_alerts=30).fit(NUMBERED, FEW_Y)
    assert model.predict(NUMBERED).sum() == approx(30, abs=5)


def test_costs_by_row_follow_their_rows():
    model = CalibratedClassifier(Spy(), cv=TimeSeriesSplit(2), fn_cost=WEIGHTS).fit(NUMBERED, FEW_Y)
    expected = cb.fit_policy(FEW_Y[LATE], RISKS[LATE], fn_cost=WEIGHTS[LATE])
    assert model.policy_.threshold == expected.threshold


def test_a_spent_generator_is_refused():
    model = CalibratedClassifier(Spy(), cv=KFold(2).split(FEW_X)).fit(NUMBERED, FEW_Y)
    with pytest.raises(InputError, match="no held-out rows"):
        model.fit(NUMBERED, FEW_Y)


RARE_FIRST = np.where(np.arange(N) < 2, -1, MANY_Y)


@pytest.mark.filterwarnings("ignore:Number of classes in training fold")
def test_a_fold_that_lacks_a_class_keeps_its_columns():
    model = CalibratedClassifier(GaussianNB(), cv=KFold(3), method="temperature")
    with pytest.warns(UserWarning, match="probability zero"):
        model.fit(MANY_X, RARE_FIRST)
    scores = cross_val_predict(
        GaussianNB(), MANY_X, RARE_FIRST, cv=KFold(3), method="predict_proba"
    )
    expected = cb.recalibrate(RARE_FIRST, scores, "temperature", classes=[-1, 0, 1, 2])
    assert model.policy_.map.temperature == approx(expected.temperature)


@pytest.mark.parametrize(
    ("estimator", "X", "y", "lacking"),
    [
        (RidgeClassifier(), MANY_X, RARE_FIRST, (LATE, ~LATE)),
        (LogisticRegression(), FEW_X, FEW_Y * LATE, (~LATE, LATE)),
    ],
    ids=["margins", "one class"],
)
def test_a_fold_that_cannot_score_every_class_is_left_out(estimator, X, y, lacking):
    odd = np.arange(N) % 2 == 1
    with pytest.warns(UserWarning, match="is left out"):
        model = CalibratedClassifier(estimator, cv=[lacking, (odd, ~odd)]).fit(X, y)
    assert data_of(model)["rows"] == N // 2


def test_a_precomputed_kernel():
    kernel = FEW_X @ FEW_X.T
    on_kernel, on_rows = (
        CalibratedClassifier(SVC(kernel=name, C=0.01), cv=3) for name in ("precomputed", "linear")
    )
    found = cross_val_predict(on_kernel, kernel, FEW_Y, cv=2, method="predict_proba")
    expected = cross_val_predict(on_rows, FEW_X, FEW_Y, cv=2, method="predict_proba")
    assert found == approx(expected, abs=1e-3)
    frozen = CalibratedClassifier(FrozenEstimator(SVC(kernel="precomputed").fit(kernel, FEW_Y)))
    later = X[N:500] @ FEW_X.T
    assert cross_val_score(frozen, later, Y[N:500], cv=2).min() > 0.8


@pytest.mark.parametrize("container", ["pandas", "polars", "pyarrow", "coo", "list"])
def test_rows_in_any_container(container):
    columns = {f"x{place}": column for place, column in enumerate(FEW_X.T)}
    rows = {
        "pandas": lambda: pd.DataFrame(columns, index=range(N, 0, -1)),
        "polars": lambda: pytest.importorskip("polars").DataFrame(columns),
        "pyarrow": lambda: pytest.importorskip("pyarrow").table(columns),
        "coo": lambda: sparse.coo_matrix(FEW_X),
        "list": FEW_X.tolist,
    }[container]()
    found, expected = (CalibratedClassifier(cv=2).fit(each, FEW_Y) for each in (rows, FEW_X))
    assert found.predict_proba(rows) == approx(expected.predict_proba(FEW_X), abs=1e-4)


def test_a_new_fit_forgets_the_names_of_columns():
    model = CalibratedClassifier(cv=2).fit(pd.DataFrame(NUMBERED, columns=["a", "b"]), FEW_Y)
    assert model.feature_names_in_.tolist() == ["a", "b"]
    assert not hasattr(model.fit(NUMBERED, FEW_Y), "feature_names_in_")


@pytest.mark.parametrize(
    ("y", "options", "cause"),
    [
        (MANY_Y, {"pos_label": 1}, "pos_label is for two"),
        (MANY_Y, {"threshold": 0.5}, "got threshold with 3"),
        (MANY_Y, {"threshold_method": "smooth"}, "got threshold_method with 3"),
        (MANY_Y, {"cost_ratio": 2}, "got cost_ratio with 3"),
        (FEW_Y, {"cost_matrix": [[0, 1], [1, 0]]}, "give fp_cost and fn_cost"),
        (FEW_Y, {"pos_label": "bad"}, "not among"),
        (FEW_Y, {"threshold_method": "smooth"}, "needs a goal"),
        (FEW_Y, {"threshold_method": "empirical", "threshold": 0.5, "fn_cost": 2}, "no threshold"),
        (FEW_Y, {"estimator": LinearRegression()}, "gives no scores"),
    ],
)
def test_an_option_that_does_not_apply_is_refused(y, options, cause):
    model = CalibratedClassifier(**options)
    with pytest.raises(InputError, match=cause):
        model.fit(FEW_X, y)
    with pytest.raises(NotFittedError):
        model.predict(FEW_X)


def test_a_frozen_model_refuses_fit_parameters_and_new_labels():
    model = CalibratedClassifier(FrozenEstimator(Spy().fit(NUMBERED, FEW_Y)))
    with pytest.raises(InputError, match="takes no extra"):
        model.fit(NUMBERED, FEW_Y, extra=1)
    with pytest.raises(InputError, match="does not know, such as 2"):
        model.fit(NUMBERED, MANY_Y)


@pytest.mark.parametrize(
    "options", [{"cost_ratio": 4}, {"threshold": 0.3}, {"beta": 2, "threshold_method": "empirical"}]
)
def test_options_reach_the_policy(options):
    model = CalibratedClassifier(Spy(), **options).fit(NUMBERED, FEW_Y)
    assert model.policy_.threshold == cb.fit_policy(FEW_Y, RISKS, **options).threshold


def test_many_classes_take_a_cost_matrix():
    costly_to_miss_the_last = [[0, 1, 1], [1, 0, 1], [1e9, 1e9, 0]]
    model = CalibratedClassifier(LogisticRegression(alpha=100), cost_matrix=costly_to_miss_the_last)
    labels = np.array(["a", "b", "c"])[MANY_Y]
    assert set(model.fit(MANY_X, labels).predict(MANY_X)) == {"c"}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("pos_label", [0, 1])
def test_an_even_chance_goes_to_the_first_class(dtype, pos_label):
    model = CalibratedClassifier(Spy(dtype), method="none", pos_label=pos_label)
    assert model.fit(NUMBERED, FEW_Y).predict([[0, 0.4], [0, 0.5], [0, 0.6]]).tolist() == [0, 0, 1]


def test_a_scorer_gives_its_options_to_the_metric():
    spy = Spy().fit(NUMBERED, FEW_Y)
    options = {"n_bins": 4, "strategy": "quantile"}
    found = scorer(cb.ece, pos_label=0, **options)(spy, NUMBERED, FEW_Y, sample_weight=WEIGHTS)
    assert found == approx(-cb.ece(1 - FEW_Y, 1 - RISKS, sample_weight=WEIGHTS, **options))
    margins = RidgeClassifier().fit(FEW_X, FEW_Y)
    expected = cb.roc_auc(FEW_Y, margins.decision_function(FEW_X), scale="raw")
    assert scorer("roc_auc", pos_label=0)(margins, FEW_X, FEW_Y) == approx(expected)


def test_a_scorer_repeats_rows_with_whole_weights():
    score, repeats = partial(scorer("debiased_ece"), Spy().fit(NUMBERED, FEW_Y)), np.arange(N) % 9
    repeated = score(NUMBERED.repeat(repeats, axis=0), FEW_Y.repeat(repeats))
    assert score(NUMBERED, FEW_Y, sample_weight=repeats) == approx(repeated)


def test_a_scorer_takes_rows_that_lack_a_class():
    model, rows = LogisticRegression().fit(MANY_X, MANY_Y), MANY_Y > 0
    expected = log_loss(MANY_Y[rows], model.predict_proba(MANY_X[rows]), labels=[0, 1, 2])
    assert scorer("log_loss")(model, MANY_X[rows], MANY_Y[rows]) == approx(-expected)


@pytest.mark.parametrize(
    ("metric", "options", "cause"),
    [
        ("log_loss", {"n_bins": 5}, "takes no n_bins"),
        ("smooth_ece", {"strategy": "uniform"}, "takes no strategy"),
        ("ece", {"n_bins": 0}, "n_bins must be"),
        ("slope", {}, "metric must be"),
        (partial(cb.ece, n_bins=5), {}, "metric must be"),
        (log_loss, {}, "not Calibrant's"),
    ],
)
def test_a_bad_scorer_is_refused_at_once(metric, options, cause):
    with pytest.raises(InputError, match=cause):
        scorer(metric, **options)


@pytest.mark.parametrize(
    ("score", "known", "cause"),
    [
        (scorer("ks"), MANY_Y, "ks is for two"),
        (scorer("ece", pos_label=1), MANY_Y, "pos_label is for two"),
        (scorer("ece"), FEW_Y, "does not know"),
    ],
)
def test_a_scorer_refuses_classes_that_it_cannot_score(score, known, cause):
    with pytest.raises(InputError, match=cause):
        score(GaussianNB().fit(MANY_X, known), MANY_X, MANY_Y)


def test_scorers_keep_their_requests_through_pickle_and_in_a_dict(routing):
    requests = {"weighted": True, "plain": False, "aliased": "other"}
    scoring = {
        name: scorer("brier_score").set_score_request(sample_weight=request)
        for name, request in requests.items()
    }
    run = partial(
        cross_validate,
        Spy().set_fit_request(sample_weight=False),
        NUMBERED,
        FEW_Y,
        cv=[(~LATE, LATE)],
    )
    found = run(
        scoring=pickle.loads(pickle.dumps(scoring)),
        params={"sample_weight": WEIGHTS, "other": 1 / WEIGHTS},
    )
    for name, weights in {
        "weighted": WEIGHTS[LATE],
        "plain": None,
        "aliased": 1 / WEIGHTS[LATE],
    }.items():
        expected = cb.brier_score(FEW_Y[LATE], RISKS[LATE], sample_weight=weights)
        assert found[f"test_{name}"] == approx([-expected])
    with pytest.raises(UnsetMetadataPassedError):
        run(scoring=scorer("ece"), params={"sample_weight": WEIGHTS})


def test_a_request_needs_routing():
    with pytest.raises(RuntimeError, match="enable_metadata_routing"):
        scorer("ece").set_score_request(sample_weight=True)


def test_a_weighted_search_treats_our_scorer_as_its_own():
    scoring = {"ours": scorer("log_loss"), "theirs": "neg_log_loss"}
    search = GridSearchCV(LogisticRegression(), {}, scoring=scoring, refit="ours", cv=2)
    found = search.fit(FEW_X, FEW_Y, sample_weight=WEIGHTS).cv_results_
    assert found["mean_test_ours"] == approx(found["mean_test_theirs"])
