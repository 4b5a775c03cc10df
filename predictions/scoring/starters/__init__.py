"""The models that ship with DiaScreen. `diascreen build-starter` rebuilds them."""

import json
from importlib.resources import files

from predictions.scoring.additive import AdditiveModel

STARTERS = ("nhanes", "diabd")


def load_starter(name: str) -> AdditiveModel:
    if name not in STARTERS:
        raise ValueError(f"There is no starter model called {name!r}. Use one of: {', '.join(STARTERS)}.")
    return AdditiveModel.from_json(json.loads(files(__name__).joinpath(f"{name}.json").read_bytes()))
