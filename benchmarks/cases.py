"""The benchmark cases, coded here so that they do not move when suggested recipes do."""

from pathlib import Path

import numpy as np
import pandas as pd

from synth_engine.margins.records import Records, code_type
from synth_engine.margins.variables import Variable

RARE = 50


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def coded(frame: pd.DataFrame) -> Records:
    columns = {str(name): pd.factorize(frame[name], sort=True) for name in frame}
    variables = tuple(
        Variable(name=name, levels=tuple(levels)) for name, (_, levels) in columns.items()
    )
    codes = np.array([codes for codes, _ in columns.values()], dtype=code_type(variables))
    return Records(variables, codes)


def scotland_11(data: Path) -> Records:
    frame = read(data / "scotland_2011_teaching.csv.gz")
    return coded(frame.loc[:, "Family_Composition":"Occupation"])


def scotland_15(data: Path) -> Records:
    frame = read(data / "scotland_2011_teaching.csv.gz")
    return coded(frame.drop(columns=["Record_Number", "Region"]))


def adult_11(data: Path) -> Records:
    frame = read(data / "adult.csv.gz")
    cuts = {"age": [25, 35, 45, 55, 65], "hours-per-week": [35, 41], "capital-gain": [1]}
    for name, points in cuts.items():
        frame[name] = np.digitize(frame[name].astype(int), points).astype(str)
    dropped = ["fnlwgt", "education-num", "capital-loss", "native-country"]
    return coded(frame.drop(columns=dropped).apply(_pool_rare))


def kdd_wide(data: Path) -> Records:
    return wide(read(data / "census_income_kdd.csv.gz").drop(columns="instance_weight"))


def wide(frame: pd.DataFrame) -> Records:
    """Numbers with over 55 values in up to 8 bands, rare levels pooled, constants dropped."""
    frame = frame.apply(_band_number).apply(_pool_rare)
    return coded(frame.loc[:, frame.nunique() > 1])


def _band_number(column: pd.Series) -> pd.Series:
    if column.nunique() <= 55:
        return column
    numbers = pd.to_numeric(column, errors="coerce")
    if (numbers.isna() & (column != "")).any():
        return column
    points = np.unique(numbers.quantile(np.arange(1, 8) / 8))
    bands = np.digitize(numbers, points, right=True).astype(str)
    return column.mask(numbers.notna(), pd.Series(bands, index=column.index))


def _pool_rare(column: pd.Series) -> pd.Series:
    """A pool that is still rare takes in the next smallest level."""
    counts = column.value_counts().sort_values(kind="stable")
    rare = int((counts < RARE).sum())
    if rare and counts.iloc[:rare].sum() < RARE:
        rare += 1
    return column.mask(column.isin(counts.index[:rare]), "(pooled)")
