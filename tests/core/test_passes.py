"""Work that shares a pass, or goes block by block, gives what it would alone and all at once."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import calibrant as cb
from benchmarks import loan_files
from calibrant.evidence.counting import count
from calibrant.evidence.multiclass import ClassSample
from calibrant.evidence.sample import Sample
from calibrant.files import samples
from calibrant.stats.placements import Placements
from tests.samples import alike, leaves

COLUMNS = ["y", "p", "region", "day", "grade", "customer"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Calibrated loans, whose first file has only low scores and so misleads a grid."""
    rows = loan_files.loans(20_000, COLUMNS).to_pandas().sort_values("p")
    rows["y"] = np.random.default_rng(0).random(len(rows)) < rows.p
    folder = tmp_path_factory.mktemp("loans")
    for place in range(4):
        rows[place * 5000 : (place + 1) * 5000].to_parquet(folder / f"{place}.parquet", index=False)
    return folder


@pytest.mark.parametrize("clusters", [{}, {"cluster": "customer"}])
def test_groupings_share_the_passes_of_all_rows_and_change_no_figure(folder, clusters, monkeypatch):
    passes, read = [], samples.map_dataset
    monkeypatch.setattr(samples, "map_dataset", lambda *call: passes.append(1) or read(*call))
    audit = partial(cb.audit, "y", "p", data=folder, rows_in_memory=0, **clusters)
    plain, alone = audit(), len(passes)
    both = audit(by="region", grade="grade")
    assert len(passes) == 2 * alone
    assert both.to_dict()["metrics"] == plain.to_dict()["metrics"]
    for part, own in zip(both.segments, audit(by="region").segments, strict=True):
        assert (part.name, part.gini, part.observed_expected) == (
            own.name,
            own.gini,
            own.observed_expected,
        )


@given(st.lists(st.tuples(st.booleans(), st.sampled_from([-3.0, -0.0, 0.0, 0.1, 0.2, 0.7, 9.0]))))
def test_a_rows_influence_on_the_auc_is_its_share_of_pairs_won(rows):
    events, scores = map(np.array, zip((True, 0.1), (False, 0.2), *rows, strict=True))
    won = (np.sign(scores[events, None] - scores[~events]) + 1) / 2
    expected = np.empty(len(events))
    expected[events] = (won.mean(axis=1) - won.mean()) / events.mean()
    expected[~events] = (won.mean(axis=0) - won.mean()) / (1 - events.mean())
    placements = Placements(count(sample := Sample(events, scores, "raw")))
    assert placements.auc == approx(won.mean())
    assert placements.influences(sample) == approx(expected, abs=1e-12)


@pytest.mark.parametrize("options", [{}, {"cluster": "customer", "sample_weight": "exposure"}])
def test_the_size_of_a_block_changes_no_comparison(options, monkeypatch):
    compare = partial(cb.compare, "y", ["p", "q"], data=loan_files.loans(3000), **options)
    whole = compare().to_dict()
    monkeypatch.setattr(Sample, "block_rows", 333)
    assert leaves(compare().to_dict()) == alike(whole)


def test_the_size_of_a_block_changes_no_audit_of_many_classes(monkeypatch):
    audit = partial(cb.audit, "kind", loan_files.CLASSES, data=loan_files.loans(3000))
    whole = audit().to_dict()
    monkeypatch.setattr(ClassSample, "block_rows", 333)
    assert leaves(audit().to_dict()) == alike(whole)


@pytest.mark.parametrize("width", [3, 32, 33])
def test_the_likeliest_of_tied_classes_is_the_first(width):
    scores = np.random.default_rng(0).choice([-np.inf, 0.0, 1.0], (500, width), p=[0.6, 0.3, 0.1])
    rows = Sample(np.zeros(500, bool), np.zeros(500))
    sample = ClassSample(np.zeros(500, int), scores, "logit", tuple(range(width)), rows)
    assert sample.likeliest.tolist() == scores.argmax(axis=1).tolist()


@pytest.mark.parametrize("name", ["a", "z"])
@pytest.mark.parametrize("in_memory", [None, 0])
def test_a_file_whose_lists_of_scores_are_all_null_has_missing_scores(name, in_memory, tmp_path):
    random = np.random.default_rng(0)
    labels, scores = random.integers(3, size=300), random.dirichlet([1, 1, 1], 300)
    pq.write_table(pa.table({"y": labels, "s": list(scores)}), tmp_path / "m.parquet")
    nulls = pa.table({"y": [0, 1, 2], "s": pa.nulls(3, pa.list_(pa.float64()))})
    pq.write_table(nulls, tmp_path / f"{name}.parquet")
    audit = partial(cb.audit, "y", "s", data=tmp_path, rows_in_memory=in_memory)
    with pytest.raises(cb.InputError, match=f"missing .* first at {name}.parquet, row 1"):
        audit()
    found = audit(drop_missing=True)
    assert (found.data.rows, found.data.dropped) == (300, 3)
    assert found.metrics["log_loss"].value == approx(cb.log_loss(labels, scores))
    with pytest.raises(cb.InputError, match="missing in every row"):
        audit(data=tmp_path / f"{name}.parquet", drop_missing=True)
