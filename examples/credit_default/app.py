"""Serve the study's model with its policy: POST /predict takes one client's features."""

import argparse
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import uvicorn
from clients import AMOUNTS, DELAYS
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from model import Model
from pydantic import BaseModel, ConfigDict, Field, create_model

import calibrant as cb

_MOST_MONEY = 1e9


def _between(low: float, high: float, kind: type = int) -> Any:
    return Annotated[kind, Field(ge=low, le=high)], ...


# The codes are those that occur in the data, some of which its description does not list.
_FIELDS = {
    "LIMIT_BAL": _between(0, _MOST_MONEY, float),
    "SEX": _between(1, 2),
    "EDUCATION": _between(0, 6),
    "MARRIAGE": _between(0, 3),
    "AGE": _between(18, 120),
    **{name: _between(-2, 9) for name in DELAYS},
    **{
        name: _between(-_MOST_MONEY if "BILL" in name else 0, _MOST_MONEY, float)
        for name in AMOUNTS
    },
}
Client: Any = create_model(
    "Client", __config__=ConfigDict(strict=True, extra="forbid", allow_inf_nan=False), **_FIELDS
)


class Prediction(BaseModel):
    probability: float = Field(description="of default next month")
    score: float = Field(description="the model's own output, which the threshold applies to")
    threshold: float
    decision: bool = Field(description="whether to flag the client: score >= threshold")


def create_app(folder: Path) -> FastAPI:
    model, policy = Model.load(folder / "model.json"), cb.Policy.load(folder / "policy.json")
    if not isinstance(policy, cb.Policy):
        raise cb.InputError("policy.json is for many classes: run study.py again.")
    app = FastAPI(title="Credit default", version=policy.checksum)

    @app.post("/predict")
    def predict(client: Client) -> Prediction:
        score = float(model.score(pd.DataFrame([client.model_dump()], dtype=float))[0])
        return Prediction(
            probability=policy.probability(score),
            score=score,
            threshold=policy.threshold,
            decision=policy.decide(score),
        )

    @app.exception_handler(RequestValidationError)
    def refuse(_: Request, error: RequestValidationError) -> JSONResponse:
        # FastAPI's own reply repeats the input, and fails on a NaN, which JSON cannot hold.
        faults = [{key: fault[key] for key in ("loc", "msg", "type")} for fault in error.errors()]
        return JSONResponse({"detail": faults}, status_code=422)

    @app.exception_handler(400)
    def refuse_unreadable(_: Request, error: Exception) -> JSONResponse:
        fault = {"loc": ["body"], "msg": "The body is not readable JSON", "type": "json_invalid"}
        return JSONResponse({"detail": [fault]}, status_code=422)

    return app


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", nargs="?", type=Path, default=Path("output"), help="what study.py wrote")
    add("--port", type=int, default=8000, help="on 127.0.0.1 (default: 8000)")
    arguments = parser.parse_args()
    try:
        app = create_app(arguments.folder)
    except (cb.InputError, OSError) as error:
        parser.exit(2, f"{parser.prog}: error: {error}\n")
    uvicorn.run(app, host="127.0.0.1", port=arguments.port)


if __name__ == "__main__":
    main()
