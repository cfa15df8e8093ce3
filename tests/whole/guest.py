"""A user's script without a main guard. It prints what xaireport changed in its process or left behind, as JSON."""

import asyncio
import gc
import json
import logging
import multiprocessing
import os
import random
import sys
import warnings

import lightgbm
import matplotlib as mpl
import numpy as np
import psutil
from joblib import Parallel, delayed
from threadpoolctl import threadpool_info

from tests.samples import portfolio
from xaireport import audit
from xaireport.api.keywords import request_from
from xaireport.pipeline.prepare import prepare
from xaireport.render import helpers, pictures
from xaireport.render.documents import require_formats

# No font has a character of this private plane.
NAME = "region \U0010fffa\U0010fffb"
BOOK = portfolio(600).assign(score=0.1).rename(columns={"region": NAME})
KEYWORDS = {"target": "claims", "exposure": "exposure", "features": ["age", NAME], "split": {"holdout": "all"}}


def saved(formats=("html",)):
    models, skip = {"m": {"predictions": "score", "per": "unit"}}, ["design", "performance", "effects"]
    report = audit(data=BOOK, models=models, analysis={"add_challengers": False, "skip": skip}, **KEYWORDS)
    return report.save(sys.argv[1], formats).name


def in_worker():
    """The fit is large enough for LightGBM to use the threads that the parent has left behind."""
    wide = portfolio(3000).join(type(BOOK)(np.eye(3000, 120) + np.arange(3000)[:, None] % 7).add_prefix("x"))
    keywords = {
        "target": "claims",
        "features": list(wide.filter(regex=r"^x\d")),
        "analysis": {"add_challengers": False},
    }
    request = request_from(None, wide, {"m": {"fit": "lightgbm", "params": {"num_iterations": 2}}}, keywords)
    prepare(request)
    return saved()


def state():
    loggers = map(logging.getLogger, ("", "weasyprint", "matplotlib.font_manager", "xaireport"))
    return {
        "warnings": list(warnings.filters),
        "logging": [(each.level, each.propagate, [*each.handlers], [*each.filters]) for each in loggers],
        "matplotlib": {key: mpl.rcParams[key] for key in mpl.rcParams if key != "backend"},
        "gc": (gc.isenabled(), gc.get_threshold()),
        "environment": dict(os.environ),
        "random": (random.getstate(), np.random.get_state()[1].tolist()),  # noqa: NPY002
        "numpy": np.geterr(),
        "threads": {each["filepath"]: each["num_threads"] for each in threadpool_info()},
        "children": {each.pid for each in psutil.Process().children(recursive=True)},
    }


async def notebook_cell():
    return saved(["html", "pdf"])


# As on a larger machine with more figures, so that a helper is started.
helpers.cpu_count, pictures._FIGURES_PER_HELPER = (lambda: 2), 1
require_formats(["pdf"])
mpl.rcParams["font.size"] = 33
before = state()
found = {"saved": [asyncio.run(notebook_cell())]}
found["changed"] = [name for name, value in state().items() if value != before[name]]
print("--", file=sys.stderr, flush=True)
lightgbm.train({"num_threads": 2, "verbosity": -1}, lightgbm.Dataset(np.eye(3000, 9), np.arange(3000)), 2)
with multiprocessing.get_context("fork").Pool(1) as pool:
    found["saved"].append(pool.apply_async(in_worker).get(200))
found["joblib"] = Parallel(2)(delayed(abs)(each) for each in (-1, -2))
print(json.dumps(found))
