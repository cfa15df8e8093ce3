"""Offers input past each stated limit, and prints what came of it and what it cost, as JSON.

It is a program of its own, so that the system's caps on its time and memory leave the test runner alone.
"""

import json
import os
import resource
import struct
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from tests.samples import portfolio
from xaireport import InputError, audit, limits

BOOK = portfolio(300).assign(score=0.1, split=np.where(np.arange(300) % 3, "train", "test"))
KEYWORDS = {
    "data": BOOK,
    "target": "claims",
    "exposure": "exposure",
    "features": ["age", "power", "density"],
    "split": {"column": "split"},
    "models": {"m": {"predictions": "score", "per": "unit"}},
    "analysis": {"add_challengers": False, "skip": ["data", "design", "performance", "effects"]},
}
SVG = '<svg xmlns="http://www.w3.org/2000/svg">{}</svg>'


def written(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return name


def sparse(name, size):
    os.truncate(written(name, "claims,exposure\n"), size)
    return name


def many_rows():
    million = pa.table(
        dict.fromkeys(
            ("claims", "exposure", "age", "power", "density", "score", "split"), pa.nulls(10**6, pa.int8())
        )
    )
    with pq.ParquetWriter("rows.parquet", million.schema) as writer:
        for _ in range(limits.ROWS // 10**6 + 1):
            writer.write_table(million)
    return {"data": "rows.parquet"}


def many_features():
    names = [f"x{i}" for i in range(limits.FEATURES + 1)]
    return {"data": BOOK.join(pd.DataFrame(np.eye(300, len(names)), columns=names)), "features": names}


def many_levels():
    book = BOOK.sample(limits.LEVELS + 1, replace=True, random_state=0, ignore_index=True)
    return {"data": book.assign(town="t" + book.index.astype(str)), "features": ["town"]}


def large_workbook():
    BOOK.to_excel("book.xlsx")
    with zipfile.ZipFile("book.xlsx") as archive:
        directory = archive.start_dir
    with Path("book.xlsx").open("r+b") as file:
        # The unpacked size of the first member, as the archive's directory states it.
        file.seek(directory + 24)
        file.write(struct.pack("<I", limits.WORKBOOK_BYTES + 1))
    return {"data": "book.xlsx"}


def scattered_workbook():
    book = openpyxl.Workbook()
    book.active.append(list(BOOK))
    for position in range(2, 8000):
        book.active.cell(position, position, 1)
    book.save("scattered.xlsx")
    return {"data": "scattered.xlsx"}


def long_cell():
    BOOK.assign(region=['a, "b"' * 30_000, *BOOK.region[1:]]).to_csv("cell.csv", index=False)
    return {"data": "cell.csv"}


def large_bitmap():
    Image.new("1", (10_000, 6_000)).save("logo.png")
    return {"logo": "logo.png"}


def formula(text):
    return lambda: {"models": {"glm": {"fit": "glm", "formula": text}}}


def template(text):
    return lambda: {"templates": Path(written("house/sections/decision.html", text)).parents[1]}


def svg(body):
    return lambda: {"logo": written("logo.svg", SVG.format(body))}


FLAGS = "*".join(f"I(age > {i})" for i in range(10))
COPIES = "".join(f'<g id="g{i + 1}">' + f'<use href="#g{i}"/>' * 10 + "</g>" for i in range(9))
DOUBLING = "{% set s = namespace(x='ab') %}{% for i in range(60) %}{% set s.x = s.x ~ s.x %}{% endfor %}"

# For each case: the words of its refusal, and what makes the keywords of `audit`.
CASES = {
    "rows": ("rows, and the limit is", many_rows),
    "columns": (
        "columns, and the limit is",
        lambda: {"data": BOOK.join(pd.DataFrame(np.zeros((300, limits.COLUMNS), "int8")).add_prefix("x"))},
    ),
    "features": ("features, and the limit is", many_features),
    "levels": ("levels, and the limit is", many_levels),
    "text file": ("bytes, and the limit is", lambda: {"data": sparse("book.csv", limits.TEXT_BYTES + 1)}),
    "workbook": ("unpacked, and the limit is", large_workbook),
    "empty cells": ("empty cells, and the limit is", scattered_workbook),
    "cell": ("131,072", long_cell),
    "model file": ("bytes, and the limit is", lambda: {"models": {"m": sparse("m.txt", limits.MODEL_BYTES + 1)}}),
    "nested settings": ("too deeply", lambda: {"spec": written("audit.toml", "a = " + "[" * 5000 + "]" * 5000)}),
    "framework": ("bytes, and the limit is", lambda: {"frameworks": [sparse("policy.toml", 10**10)]}),
    "logo bytes": ("bytes, and the limit is", lambda: {"logo": sparse("large.png", 10**10)}),
    "logo pixels": ("pixels, and the limit is", large_bitmap),
    "logo copies": ("shapes, and the limit is", svg('<rect id="g0"/>' + COPIES)),
    "logo cycle": ("refers to itself", svg('<g id="g"><use href="#g"/></g>')),
    "formula chains": ("inside another such chain", formula("I(" + "(0 < " * 24 + "age" + " < 1)" * 24 + ")")),
    "formula number": ("308 digits", formula("I(age * 1" + "0" * 400 + ")")),
    "formula depth": ("too deeply", formula("I(" + "-" * 100 + "age)")),
    "formula differences": ("too deeply", formula("age" + " - power" * 1500)),
    "formula brackets": ("cannot be read", formula("(" * 5000 + "age" + ")" * 5000)),
    "formula quotes": ("cannot be read", formula(" " * 200_000 + "'" + "\\'" * 200_000)),
    "formula length": ("characters, and the limit is", formula("age + " * 200_000 + "age")),
    "formula parts": ("parts", formula("I(" + " + ".join(["(" + " + ".join(["age"] * 25) + ")"] * 25) + ")")),
    "formula terms": ("terms", formula("*".join(f"I(age > {i})" for i in range(40)))),
    "formula steps": ("steps", formula(f"({FLAGS})^500")),
    "formula columns": (
        "coefficients, and the limit is",
        formula(":".join(f"bs(density + {i}, df=50)" for i in range(8))),
    ),
    "formula labels": (
        "once multiplied out",
        formula(f"bs(age, df=50):bs(density, df=50):I(age.isin({list(range(6000))}))"),
    ),
    "template bytes": (
        "bytes, and the limit is",
        lambda: {"templates": Path(sparse("large/page.html", 10**10)).parent},
    ),
    "template time": ("took more than 5 seconds", template("{{ 9 ** (9 ** 9) > 1 }}")),
    "template memory": ("memory", template(DOUBLING)),
    "template depth": ("too deeply", template('{% include "sections/decision.html" %}')),
    "template figures": (
        "figures, and the limit is",
        template('{% for i in range(200) %}{{ figure("a.b", i, caption="", alt="") }}{% endfor %}'),
    ),
    "template output": ("tags, and the limit is", template("{{ ('<p>' * 10 ** 6) | safe }}")),
}


def seconds():
    return sum(os.times()[:4])


def main():
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    resource.setrlimit(resource.RLIMIT_DATA, (3 * 10**9, 3 * 10**9))
    os.chdir(sys.argv[1])
    audit(**KEYWORDS)
    for name, (_, make) in CASES.items():
        keywords, message = KEYWORDS | make(), "accepted"
        start = seconds()
        try:
            audit(**keywords)
        except Exception as error:
            message = str(error) if isinstance(error, InputError) else f"crashed: {type(error).__name__}"
        print(json.dumps([name, message[:600], seconds() - start]), flush=True)


if __name__ == "__main__":
    main()
