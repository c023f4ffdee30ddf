"""Which class names mean the same thing."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from weatherviz.errors import InputError

ALIASES = {
    "motorbike": "motorcycle",
    "motor": "motorcycle",
    "bike": "bicycle",
    "pedestrian": "person",
    "people": "person",
    "van": "car",
}


def _plain(name: str) -> str:
    return name.strip().casefold()


def canonical(name: str) -> str:
    return ALIASES.get(_plain(name), _plain(name))


def parse_mapping(text: str) -> dict[str, str]:
    """``rider=person, tricycle=motorcycle`` as a dict. Nothing after ``=`` leaves a class out."""
    pairs = [entry.rpartition("=") for entry in text.replace("\n", ",").split(",") if entry.strip()]
    if bad := next((pair for pair in pairs if not pair[0].strip()), None):
        raise InputError(f"Write each class mapping as FROM=TO, not {''.join(bad).strip()!r}.")
    return {source.strip(): target.strip() for source, _, target in pairs}


@dataclass(frozen=True)
class ClassMatch:
    """The classes to score, and where a data set's and each model's classes go: an index into `names`, or -1."""

    names: list[str]
    of_dataset: list[int]
    of_models: dict[str, list[int]]
    notes: list[str]


def match_classes(
    dataset: Sequence[str], models: Mapping[str, Sequence[str]], mapping: Mapping[str, str]
) -> ClassMatch:
    """Match by name, case-blind, after renaming by `mapping`. An alias applies unless all models know the name.

    Only classes that every model knows are scored, so that all means are over the same classes.
    """
    renames = {_plain(source): _plain(target) for source, target in mapping.items()}
    every_name = {_plain(name) for names in (dataset, *models.values()) for name in names}
    kinds = {"", *map(canonical, every_name)}
    if unknown := [*(set(renames) - every_name), *(name for name in renames.values() if canonical(name) not in kinds)]:
        raise InputError(f"The class mapping names {unknown[0]!r}, which neither the data set nor a model has.")

    def renamed(names: Sequence[str]) -> list[str]:
        return [renames.get(_plain(name), _plain(name)) for name in names]

    known = {title: renamed(names) for title, names in models.items()}
    wanted = [name if all(name in own for own in known.values()) else canonical(name) for name in renamed(dataset)]
    targets = {title: [name if name in wanted else canonical(name) for name in own] for title, own in known.items()}
    scored = [name for name in dict.fromkeys(wanted) if name and all(name in own for own in targets.values())]
    if not scored:
        theirs = "; ".join(f"{title} has {_few(names)}" for title, names in models.items())
        raise InputError(f"No class of the data set ({_few(dataset)}) is known to every model, so map some: {theirs}.")
    merged = [f"{own} as {name}" for own, name in zip(dataset, wanted, strict=True) if _plain(own) != name in scored]
    unmatched = {own: name for own, name in zip(dataset, wanted, strict=True) if name not in scored}
    lists = defaultdict(list, {"Scored under another name": merged})
    for own, name in unmatched.items():
        lacking = [title for title in targets if name not in targets[title]]
        reason = (
            f"unknown to {'every model' if len(lacking) == len(targets) else _few(lacking)}" if name else "as mapped"
        )
        lists[f"Left out, {reason}"].append(own)
    spare = [name for own in targets.values() for name in own if name and name not in wanted]
    lists["Not in the data set, so not scored"] = list(dict.fromkeys(spare))

    def indices(names: list[str]) -> list[int]:
        return [scored.index(name) if name in scored else -1 for name in names]

    notes = [f"{what}: {_few(names)}." for what, names in lists.items() if names]
    return ClassMatch(scored, indices(wanted), {title: indices(own) for title, own in targets.items()}, notes)


def _few(names: Sequence[str], limit: int = 20) -> str:
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")
