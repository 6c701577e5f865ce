"""A deployed policy as an argument: how it says to read the rows."""

import os
from collections.abc import Iterable

from calibrant.api.arguments import names_in
from calibrant.api.options import RowArguments
from calibrant.columns.roles import Conventions
from calibrant.documents import FilePath
from calibrant.errors import InputError, listed
from calibrant.policy.labels import meaning, spell
from calibrant.policy.multiclass import MulticlassPolicy
from calibrant.policy.policy import AnyPolicy, Policy
from calibrant.policy.scales import Scale
from calibrant.policy.stored import StoredPolicy


def loaded(policy: StoredPolicy | FilePath, name: str = "policy") -> AnyPolicy:
    if isinstance(policy, StoredPolicy):
        return policy
    if not isinstance(policy, str | os.PathLike):
        raise InputError(f"{name} must be a policy or its file; got {type(policy).__name__}.")
    return Policy.load(policy)


def under_policy(
    conventions: Conventions, scale: Scale | None, reverse: bool | None, policy: AnyPolicy
) -> Conventions:
    """`scale` and `reverse` are as the user gave them, if at all."""
    if scale not in (None, policy.scale):
        raise InputError(f"The policy takes scores on the {policy.scale} scale, not {scale}.")
    if reverse not in (None, policy.intake.reverse):
        side = "low" if policy.intake.reverse else "high"
        raise InputError(f"The policy takes {side} scores to be risky. Leave out reverse.")
    reversed_models = frozenset([0] if policy.intake.reverse else [])
    conventions = conventions._replace(
        scale=policy.scale, reversed_models=reversed_models, intake=policy.intake
    )
    if isinstance(policy, MulticlassPolicy):
        return _with_classes_of(policy, conventions)
    require_known_event(policy, conventions)
    return conventions._replace(grading=policy.grades, repairing=policy if policy.repair else None)


def with_features_of(
    policies: Iterable[Policy | None], given: RowArguments, has_data: bool
) -> RowArguments:
    """With `data`, the features that the policies' repairs need are read by their names."""
    needed = [name for each in policies if each and each.repair for name in each.repair.kinds]
    if not (needed and has_data):
        return given
    own = () if given.features is None else names_in(given.features, "features")
    return given._replace(features=list(dict.fromkeys([*own, *needed])))


def require_known_event(policy: Policy, conventions: Conventions) -> None:
    event = policy.noted("pos_label")
    if conventions.pos_label is None and meaning(str(event)) in (0, -1):
        raise InputError(
            f"The policy was fitted with {event} as the event. Say which label is the event in "
            "these rows, with pos_label (--pos-label)."
        )


def _with_classes_of(policy: MulticlassPolicy, conventions: Conventions) -> Conventions:
    if list(map(spell, conventions.classes or policy.classes)) != list(map(spell, policy.classes)):
        raise InputError(f"The policy's classes are, in order, {listed(policy.classes)}.")
    return conventions._replace(classes=policy.classes)
