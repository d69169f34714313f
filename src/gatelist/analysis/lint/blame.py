"""Names what makes something impossible."""

from collections.abc import Iterator, Mapping, Sequence

from gatelist.analysis.proof.formulas import FALSE, Formula
from gatelist.analysis.proof.names import Names
from gatelist.analysis.proof.verdicts import Model
from gatelist.policy.profile import Profile

MAX_CULPRITS = 4

# The same question, or the same obstacle, in each namespace that it touches.
ByNamespace = Mapping[Names, Formula]


def never(model: Model, wanted: ByNamespace, *obstacles: ByNamespace) -> bool:
    """Whether it is proved that the obstacles leave nothing of what is wanted."""
    formulas = model.formulas
    return all(
        model.solver.impossible(
            formulas.all_of(names.valid, formula, *(-each.get(names, FALSE) for each in obstacles))
        )
        for names, formula in wanted.items()
    )


def culprits(model: Model, wanted: ByNamespace, obstacles: Mapping[str, ByNamespace]) -> str:
    """The first obstacle that is enough alone, or else those that each take a part."""
    for name, obstacle in obstacles.items():
        if never(model, wanted, obstacle):
            return name
    all_of = model.formulas.all_of
    sharing = [
        name
        for name, obstacle in obstacles.items()
        if not never(model, {n: all_of(wanted[n], obstacle.get(n, FALSE)) for n in wanted})
    ]
    return " and ".join(sharing[:MAX_CULPRITS] + ["others"] * (len(sharing) > MAX_CULPRITS))


def lists_of(
    model: Model, layers: Sequence[Profile], namespaces: Sequence[Names]
) -> dict[str, dict[Names, Formula]]:
    """What each list refuses, under its description. The first layer is the one being checked."""
    found: dict[str, dict[Names, Formula]] = {}
    for layer in layers:
        owner = "" if layer is layers[0] else f" of {described(layer)}"
        for names, place, formula in _refusals(layer, namespaces):
            by_namespace = found.setdefault(
                f"{'.'.join(place)}{owner} ({layer.locate(*place)})", {}
            )
            by_namespace[names] = model.formulas.any_of(by_namespace.get(names, FALSE), formula)
    return found


def described(layer: Profile) -> str:
    return "the ceiling" if layer.label == "ceiling" else layer.label


def _refusals(
    layer: Profile, namespaces: Sequence[Names]
) -> Iterator[tuple[Names, list[str], Formula]]:
    for names in namespaces:
        for place, formula in names.refusals(layer):
            if formula != FALSE:
                yield names, list(map(str, place)), formula
