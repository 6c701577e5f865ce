"""The data: "Default of Credit Card Clients" (Yeh and Lien 2009, UCI repository, CC BY 4.0)."""

import shutil
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pandas as pd

from calibrant import InputError
from calibrant.saving import replacing

URL = "https://archive.ics.uci.edu/static/public/350/data.csv"
OUTCOME = "default"
CATEGORIES = ["SEX", "EDUCATION", "MARRIAGE"]
DELAYS = [f"PAY_{month}" for month in (0, 2, 3, 4, 5, 6)]
AMOUNTS = [f"{kind}_AMT{month}" for kind in ("BILL", "PAY") for month in range(1, 7)]
FEATURES = ["LIMIT_BAL", *CATEGORIES, "AGE", *DELAYS, *AMOUNTS]

# The repository's CSV numbers its columns, and its workbook spells the outcome out.
_NAMES = {f"X{place}": name for place, name in enumerate(FEATURES, 1)} | {
    "Y": OUTCOME,
    "default payment next month": OUTCOME,
}
_FEWEST_OF_EACH_OUTCOME = 100


def read_clients(path: Path) -> pd.DataFrame:
    try:
        table = pd.read_csv(path).rename(columns=_NAMES)
    except (ValueError, EOFError) as error:
        raise InputError(f"{path} is not a CSV file: {error}") from None
    if missing := [name for name in (*FEATURES, OUTCOME) if name not in table]:
        raise InputError(f"{path} lacks the columns {', '.join(missing)}.")
    clients = table[[*FEATURES, OUTCOME]].apply(pd.to_numeric, errors="coerce").astype(float)
    if damaged := [name for name in clients if not np.isfinite(clients[name]).all()]:
        raise InputError(f"{path} has values that are not numbers in {', '.join(damaged)}.")
    counts = clients[OUTCOME].value_counts()
    if set(counts.index) != {0, 1} or counts.min() < _FEWEST_OF_EACH_OUTCOME:
        raise InputError(f"{OUTCOME} must be 0 or 1, each {_FEWEST_OF_EACH_OUTCOME} times or more.")
    return clients.astype({OUTCOME: int})


def download(url: str, path: Path) -> None:
    """Only a whole, readable table is kept, so a failed download cannot spoil the next run."""
    with replacing(path) as scratch:
        try:
            with urlopen(url, timeout=60) as response, scratch.open("wb") as file:
                shutil.copyfileobj(response, file)
                if getattr(response, "length", None):
                    raise HTTPException("the connection closed early")
            read_clients(scratch)
        except (OSError, HTTPException, ValueError) as error:
            cause = str(error).replace(str(scratch), "what arrived")
            raise InputError(
                f"Cannot download {url}: {cause.rstrip('.')}. Fetch the data by hand, and give "
                "its path."
            ) from None
