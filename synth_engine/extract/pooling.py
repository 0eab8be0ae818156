"""Merging levels, and making every level hold enough people to be published."""

import re
from collections.abc import Collection, Sequence
from itertools import count, pairwise

from synth_engine.errors import InputError
from synth_engine.extract.matching import recode_profile
from synth_engine.extract.profile import Profile
from synth_engine.extract.recipe import ColumnRecipe, Level, Span
from synth_engine.extract.spans import span_name
from synth_engine.extract.values import quoted
from synth_engine.margins.policy import Policy

OTHER, MISSING = "(other)", "(missing)"
_CATCH_ALL = re.compile(
    r"\(?(all )?(others?|outr[oa]s?|otr[oa]s?|autres?|andere|sonstige)\)?", re.I
)


def merged(
    recipe: ColumnRecipe, positions: Collection[int], name: str | None = None, label: str = ""
) -> ColumnRecipe:
    """One level in the place of several. Unless it is named, it names nothing that it holds."""
    parts = [recipe.levels[at] for at in sorted(positions)]
    span = _joined_span(parts)
    others = [level for at, level in enumerate(recipe.levels) if at not in positions]
    if name is None:
        name = span_name(span, recipe.decimals) if span else _free_name("group", others)
        # A raw value that is spelled like the new band belongs in it.
        parts += [level for level in others if level.name == name]
        others = [level for level in others if level.name != name]
    level = Level(
        name=name,
        label=label,
        span=span,
        values=tuple(value for part in parts for value in part.values),
        missing=all(part.missing for part in parts),
    )
    others.insert(min(positions), level)
    return recipe.but(levels=others)


def pool_rare(profile: Profile, recipe: ColumnRecipe, policy: Policy) -> tuple[ColumnRecipe, str]:
    """The recipe with no level below the policy's floor, and a sentence on what was done."""
    floor = policy.level_floor
    recipe = _widen_bands(profile, recipe, floor)
    sizes = _sizes(profile, recipe)
    recipe = recipe.but(
        levels=[level for level in recipe.levels if sizes[level.name] or level.span]
    )
    rare = [level for level in recipe.levels if sizes[level.name] < floor and not level.span]
    names = {level.name for level in rare}
    rest = [level for level in recipe.levels if level.name not in names]
    if not rare:
        return recipe, ""
    if sum(bool(level.span) for level in rest) > 1:
        # Among bands, a stray word is no measurement.
        rare = [level.but(missing=True) for level in rare]
    said = f"{quoted([level.name for level in rare])} (under {floor} rows)"
    host = _host(rare, rest, sizes, policy)
    if host is None or _is_slight(host, rare, rest, sizes, policy):
        pool = rare + ([host] if host else [])
        rest = [level for level in rest if level is not host]
        missing = all(level.missing for level in pool)
        name = MISSING if missing else OTHER
        if name in {level.name for level in rest}:
            name = _free_name(name.strip("()"), rest)
        values = tuple(value for level in pool for value in level.values)
        place = len(rest) if missing else sum(not level.missing for level in rest)
        rest.insert(place, Level(name=name, values=values, missing=missing))
        also = f" with {quoted([host.name])}" if host else ""
        return recipe.but(levels=rest), f"Pooled {said}{also} as {name}."
    values = tuple(value for level in (host, *rare) for value in level.values)
    rest[rest.index(host)] = host.but(values=values)
    return recipe.but(levels=rest), f"Counted {said} as {quoted([host.name])}."


def _sizes(profile: Profile, recipe: ColumnRecipe) -> dict[str, int]:
    recoding = recode_profile(profile, recipe)
    return dict(zip(recoding.variable.levels, recoding.counts, strict=True))


def _host(
    rare: Sequence[Level], rest: Sequence[Level], sizes: dict[str, int], policy: Policy
) -> Level | None:
    """The level that the rare ones join, or None when they are enough by themselves."""
    only_missing = all(level.missing for level in rare)
    for level in rest:
        if (
            level.name == MISSING
            if only_missing
            else _CATCH_ALL.fullmatch(level.label or level.name)
        ):
            return level
    if sum(sizes[level.name] for level in rare) >= policy.level_floor or not rest:
        return None

    def banded(level: Level) -> int:
        """The choice shows in the published levels, so it rests on bands, not on true counts."""
        return sizes[level.name] // policy.limit

    alike = [level for level in rest if level.missing == only_missing]
    smallest = min(alike or rest, key=banded)
    if _is_slight(smallest, rare, rest, sizes, policy) or (only_missing and alike):
        return smallest
    return max(alike or rest, key=banded)


def _is_slight(
    host: Level, rare: Sequence[Level], rest: Sequence[Level], sizes: dict[str, int], policy: Policy
) -> bool:
    """Whether a level is so small that it gives up its name rather than misdescribe the rest."""
    if host.span or host.name == MISSING or _CATCH_ALL.fullmatch(host.label or host.name):
        return False
    if all(level.missing for level in rare) and not host.missing:
        return False
    size = sizes[host.name] // policy.limit * policy.limit
    most = max(2 * policy.level_floor, min(10 * policy.level_floor, sum(sizes.values()) / 20))
    return len(rest) > 2 and size < most


def _widen_bands(profile: Profile, recipe: ColumnRecipe, floor: int) -> ColumnRecipe:
    """Joins each band that is too small to the next one, and the last to the one before."""
    sizes = _sizes(profile, recipe)
    bands = sorted(
        ((level.span.ends, level.name) for level in recipe.levels if level.span), reverse=True
    )
    groups: list[list[str]] = []
    while bands:
        (low, high), name = bands.pop()
        group = [name]
        while bands and sum(sizes[name] for name in group) < floor and bands[-1][0][0] == high:
            (_, high), name = bands.pop()
            group.append(name)
        before = _named(recipe, groups[-1][-1]).span if groups else None
        if sum(sizes[name] for name in group) < floor and before and before.ends[1] == low:
            groups[-1] += group
        else:
            groups.append(group)
    for group in groups:
        if len(group) > 1:
            positions = [at for at, level in enumerate(recipe.levels) if level.name in group]
            recipe = merged(recipe, positions)
    # A band that is still too small has no neighbour, so its values are pooled like any others.
    recoding = recode_profile(profile, recipe)
    levels = list(recipe.levels)
    for at, level in enumerate(levels):
        if level.span and recoding.counts[at] < floor:
            held = [
                v for v, place in zip(profile.values, recoding.places, strict=True) if place == at
            ]
            levels[at] = level.but(span=None, values=tuple(held))
    return recipe.but(levels=levels)


def _named(recipe: ColumnRecipe, name: str) -> Level:
    return next(level for level in recipe.levels if level.name == name)


def _joined_span(parts: Sequence[Level]) -> Span | None:
    spans = sorted((part.span for part in parts if part.span), key=lambda span: span.ends)
    if any(before.high != after.low for before, after in pairwise(spans)):
        raise InputError("Only bands that lie next to each other can be merged.")
    return Span(low=spans[0].low, high=spans[-1].high) if spans else None


def _free_name(stem: str, levels: Sequence[Level]) -> str:
    taken = {level.name for level in levels}
    return next(name for number in count(1) if (name := f"({stem} {number})") not in taken)
