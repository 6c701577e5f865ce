"""For many classes: whether rescaling the logits gains out of sample."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from calibrant.cores import by_block, side_by_side
from calibrant.evidence.class_draws import Folds, drawn_from
from calibrant.evidence.multiclass import ClassSample, ClassSource, of_model, top_labels
from calibrant.evidence.passes import map_blocks
from calibrant.evidence.resampling import FOLDS, Evidence
from calibrant.evidence.source import viewed
from calibrant.policy.multiclass import SoftmaxMap
from calibrant.policy.scales import Floats
from calibrant.records import Table
from calibrant.report.wording import with_interval
from calibrant.sections.audit.parts.classes import each_class
from calibrant.sections.audit.parts.subgroups import Key, SubgroupTests
from calibrant.sections.audit.recalibration.parts import GROUPINGS, after_map
from calibrant.sections.audit.recalibration.section import CLASS_MAPS, Gain, MapRow, Recalibration
from calibrant.sections.audit.study import ClassStudy
from calibrant.stats.multiclass import losses
from calibrant.stats.multiclass.scaling import fit_scaling
from calibrant.stats.scores import CLIP
from calibrant.stats.shortcuts import uniform_residuals

_CANDIDATES = ("auto", "temperature")
# Maps that are fitted on so many rows show all but about 0.0001 of the gain in log loss.
_ROWS_FOR_EACH_TERM = 5000
_FEWEST_ROWS = 100_000
Fits = Sequence[SoftmaxMap]


def find_rescaling(study: ClassStudy) -> Recalibration:
    evidence = study.evidence
    folds = Folds(evidence.roster, study.plan.resampling.random_state, study.classes.streams)
    maps = {} if evidence.shortage else _fitted(study, folds)
    # Each map's scores ride as those of a rival model.
    rivals = viewed(study.classes, partial(_with_rescaled, list(maps.values()), folds))
    names = ["none", *maps]
    summing = partial(_sums, names, study.plan.n_bins, folds)
    sums, by_bin = zip(*map_blocks(rivals, summing), strict=True)
    means, residuals = losses.ClassMeans(evidence, sums), np.sum(by_bin, axis=0)
    rows = [
        MapRow(
            method=name,
            ece=float(np.abs(residuals[place]).sum() / evidence.tally.total),
            gain=Gain(means.estimate(f"{name} saved")) if place else None,
            log_loss=means.value(f"{name} log_loss"),
            brier=means.value(f"{name} brier"),
            error_rate=means.value(f"{name} error_rate"),
        )
        for place, name in enumerate(names)
    ]
    best = next((each for each in rows[1:] if each.gain.log_loss.low > 0), rows[0])
    sentence = f"No recalibration: {evidence.shortage or 'no map shows a gain out of sample'}."
    found = Recalibration(best.method, sentence, study.judged_by, CLIP, Table(rows))
    if not best.gain:
        return found
    effect = (
        f"{best.method}, a map that {CLASS_MAPS[best.method]}: out of sample it "
        f"saves {with_interval(best.gain.log_loss, 2)} in log loss."
    )
    mended = of_model(viewed(study.classes, partial(_with_rescaled, [maps[best.method]], folds)), 1)
    left = after_map(study, partial(_parts, study, mended))
    found = replace(found, sentence=f"Recalibrate with {effect}", effect=effect)
    return replace(found, unmended=left.unmended, error_left=left.share)


def _fitted(study: ClassStudy, folds: Folds) -> Mapping[str, Fits]:
    """Each candidate as fitted without each fold, or else once on the validation rows."""
    size = len(study.classes.first_chunk().classes)
    most = max(_ROWS_FOR_EACH_TERM * size * (size + 1), _FEWEST_ROWS)
    rows, fold_of_row, _ = drawn_from(study.validation or study.classes, most, folds)
    others: Iterable[ClassSample] = [rows]
    if study.validation is None and np.ptp(fold_of_row):
        others = (rows.take(np.flatnonzero(fold_of_row != fold)) for fold in range(FOLDS))
    fits = side_by_side(lambda each: [fit_scaling(each, name) for name in _CANDIDATES], others)
    return dict(zip(_CANDIDATES, zip(*fits, strict=True), strict=True))


def _with_rescaled(maps: Sequence[Fits], folds: Folds, chunk: ClassSample) -> ClassSample:
    tables, fold_of_row = [np.empty_like(chunk.scores) for _ in maps], folds.of(chunk)

    def fill(block: slice) -> None:
        for fold in range(FOLDS):
            rows = np.flatnonzero(fold_of_row[block] == fold) + block.start
            scores = chunk.take(rows).scores
            for table, fits in zip(tables, maps, strict=True):
                table[rows] = fits[fold % len(fits)].log_probabilities(scores)

    by_block(fill, len(chunk), FOLDS * chunk.block_rows // 2)
    return replace(chunk, rivals=tuple(tables), has_rescaled_rivals=True)


def _sums(
    names: Sequence[str], n_bins: int, folds: Folds, rows: ClassSample
) -> tuple[losses.BlockSums, list[Floats]]:
    """With the residuals of each map's top label, by bin."""
    models = dict(zip(names, map(rows.of_model, range(len(names))), strict=True))
    return (
        losses.block_sums(_lines(models), folds.roster, folds.seed, rows),
        [uniform_residuals(each.top_label(), n_bins) for each in models.values()],
    )


def _lines(models: Mapping[str, ClassSample]) -> Iterator[tuple[str, Floats]]:
    before = _clipped(losses.log_losses(models["none"]))
    for name, rows in models.items():
        own = {key: loss(rows) for key, loss in losses.LOSSES.items()}
        yield from ((f"{name} {key}", values) for key, values in own.items())
        yield f"{name} saved", before - _clipped(own["log_loss"])


def _clipped(log_losses: Floats) -> Floats:
    return np.where(np.isinf(log_losses), -np.log(CLIP), log_losses)


def _parts(study: ClassStudy, source: ClassSource, noun: str) -> Iterable[tuple[Key, Evidence]]:
    if noun == "class":
        return each_class(study, source)
    return SubgroupTests(study).of(top_labels(source), GROUPINGS[noun]).items()
