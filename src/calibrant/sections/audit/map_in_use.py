"""Whether the map that the scores already go through does any good."""

from calibrant.evidence.estimate import Estimate
from calibrant.policy.maps import LogisticMap
from calibrant.records import Record
from calibrant.report.blocks import Answer, Blocks
from calibrant.report.wording import with_interval
from calibrant.sections.audit.study import BinaryStudy
from calibrant.sections.section import Section
from calibrant.stats import scores


class MapInUse(Record, Section):
    """Whether the map of a policy, or from the model's training, beats the scores at face value."""

    method: str
    helped: bool
    gain: Estimate
    sentence: str

    def view(self, report: object, /) -> Blocks:
        yield Answer("Map in use", self.sentence)


def find_map_in_use(study: BinaryStudy) -> MapInUse | None:
    if (in_use := study.plan.map_in_use) is None:
        return None
    plain, folds = LogisticMap("face_value", in_use.scale, 1.0, 0.0), len(study.split.judged_on)
    gain = study.split.gain(scores.clipped_log_loss, [in_use] * folds, [plain] * folds)
    name = "The loss's link" if in_use.method == "link" else f"The {in_use.method} map"
    face = "face value" if in_use.scale != "raw" else "a plain sigmoid"
    effect = "helps" if gain.low > 0 else "hurts" if gain.high < 0 else "makes no clear difference"
    saved = f"against {face} it saves {with_interval(gain, 2)} in log loss"
    return MapInUse(in_use.method, gain.low > 0, gain, f"{name} {effect}: {saved}.")
