"""The study's model: a fixed encoding, then XGBoost. It is saved as JSON, never as a pickle."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost
from clients import AMOUNTS, CATEGORIES, DELAYS, OUTCOME
from numpy.typing import NDArray

from calibrant import InputError
from calibrant.saving import write_text

SEED = 42
_STANDARDISED = ["LIMIT_BAL", "AGE", *AMOUNTS]
_TREES = 100
_PARAMETERS = {
    "objective": "binary:logistic",
    "max_depth": 7,
    "learning_rate": 0.05,
    "min_child_weight": 5,
    "reg_lambda": 5,
    "subsample": 0.8,
    "colsample_bytree": 0.8,
    "seed": SEED,
    # The trees are small, and more threads only wait on each other when cores are busy.
    "nthread": 1,
}


@dataclass(frozen=True)
class Encoding:
    """Amounts standardised, categories one-hot, and months of delay as they are."""

    means: list[float]
    deviations: list[float]
    levels: dict[str, list[float]]

    @classmethod
    def fit(cls, clients: pd.DataFrame) -> Encoding:
        amounts = clients[_STANDARDISED]
        levels = {name: np.unique(clients[name]).tolist() for name in CATEGORIES}
        return cls(amounts.mean().tolist(), amounts.std(ddof=0).replace(0, 1).tolist(), levels)

    def __call__(self, clients: pd.DataFrame) -> NDArray[np.float64]:
        standardised = (clients[_STANDARDISED].to_numpy() - self.means) / self.deviations
        one_hot = [clients[[name]].to_numpy() == self.levels[name] for name in CATEGORIES]
        return np.hstack([standardised, *one_hot, clients[DELAYS].to_numpy()])


@dataclass(frozen=True)
class Model:
    encoding: Encoding
    booster: xgboost.Booster

    @classmethod
    def fit(cls, clients: pd.DataFrame) -> Model:
        encoding = Encoding.fit(clients)
        rows = xgboost.DMatrix(encoding(clients), clients[OUTCOME], nthread=1)
        return cls(encoding, xgboost.train(_PARAMETERS, rows, _TREES))

    def score(self, clients: pd.DataFrame) -> NDArray[np.float64]:
        return np.asarray(self.booster.inplace_predict(self.encoding(clients)), dtype=np.float64)

    def save(self, path: Path) -> None:
        trees = self.booster.save_raw("json").decode()
        write_text(path, json.dumps({"encoding": asdict(self.encoding), "trees": trees}))

    @classmethod
    def load(cls, path: Path) -> Model:
        try:
            stored = json.loads(path.read_bytes())
            json.loads(stored["trees"])  # On empty text, XGBoost would abort the process.
            booster = xgboost.Booster(
                {"nthread": 1}, model_file=bytearray(stored["trees"].encode())
            )
            return cls(Encoding(**stored["encoding"]), booster)
        except KeyError, TypeError, ValueError:
            raise InputError(f"{path} is damaged: run study.py again.") from None
