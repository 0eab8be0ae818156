"""Brings an extract and a synthetic file to the same variables and levels."""

from dataclasses import dataclass

from synth_engine.api.files import FilePath
from synth_engine.api.preparing import Data, Reading, load, read_recipe
from synth_engine.bundle.columns import unused
from synth_engine.errors import InputError, checked
from synth_engine.extract.columns import Extract
from synth_engine.extract.edits import adapt
from synth_engine.extract.matching import plain_levels
from synth_engine.extract.options import AS_RELEASED
from synth_engine.extract.profile import profile
from synth_engine.extract.recipe import ColumnRecipe, Recipe
from synth_engine.extract.recode import apply_recipe, records_from
from synth_engine.extract.suggest import suggest_recipe
from synth_engine.margins.policy import Policy
from synth_engine.margins.records import Records
from synth_engine.margins.spreadsheet import harmless
from synth_engine.progress import Progress, portion


@dataclass(frozen=True, eq=False)
class Pair:
    truth: Records
    synthetic: Records
    basis: str


def pair(
    extract: Data,
    synthetic: Data,
    recipe_path: FilePath | None,
    limit: int,
    reading: Reading,
    progress: Progress,
) -> Pair:
    policy = checked("The policy", Policy, limit=limit)
    true = load(extract, reading, None, portion(progress, 0, 0.5))
    drawn = load(synthetic, dict(AS_RELEASED), None, portion(progress, 0.5, 0.9))
    shared = [name for name in true.names if harmless(name) in drawn.names]
    if not shared:
        raise InputError("The extract and the synthetic records have no column in common.")
    if recipe_path is None:
        recipe = suggest_recipe([profile(true[name]) for name in shared], policy, asked=True)
        recipe, basis = recipe.but(person=None), "The extract was recoded by the suggested recipe."
    else:
        given = read_recipe(recipe_path)
        recipe = adapt(given, [profile(true[name]) for name in given.needed])
        basis = "The extract was recoded by the given recipe."
    truth = apply_recipe(true, recipe, portion(progress, 0.9, 1)).records
    axes = [axis for axis, variable in enumerate(truth.variables) if variable.name in drawn.names]
    if not axes:
        raise InputError("The synthetic records have none of the recipe's variables.")
    truth = Records(tuple(truth.variables[axis] for axis in axes), truth.codes[axes])
    try:
        return Pair(truth, records_from(drawn, truth.variables), basis)
    except InputError:
        # A file that carries our mark was drawn at some recipe's levels, which must then be given.
        if recipe_path is not None or unused("synthetic", shared) in drawn.names:
            raise
    return _at_own_values(true, drawn, recipe)


def _at_own_values(true: Extract, drawn: Extract, suggested: Recipe) -> Pair:
    """For records from another synthesiser, which spells values as the extract does."""
    columns = []
    for column in suggested.published:
        true_values, drawn_values = (set(t[column.name].values.tolist()) for t in (true, drawn))
        if not column.cuts and len(drawn_values - true_values) > len(drawn_values) / 2:
            raise InputError(
                f"The synthetic records do not spell {column.name} as the extract does. "
                "Give the recipe that they were made with."
            )
        if not column.cuts:
            levels = plain_levels(true_values | drawn_values, true[column.name])
            column = ColumnRecipe(name=column.name, levels=tuple(levels))
        columns.append(column)
    recipe = Recipe(columns=tuple(columns))
    truth, synthetic = (apply_recipe(table, recipe).records for table in (true, drawn))
    return Pair(truth, synthetic, "Both files were compared as written, with numbers banded alike.")
