"""The recipe in docs/python.md, run as it is written there, on a local cluster."""

import json
import re
from pathlib import Path

import pytest

ray = pytest.importorskip("ray")


def test_the_documented_recipe(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    (recipe,) = [code for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "ray.data" in code]
    rows = [
        {"id": year, "question": "When did the mill open?", "passage": f"The mill opened in {year}."}
        for year in range(1900, 1960)
    ]
    (tmp_path / "questions.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    ray.init(
        "local", num_cpus=3, include_dashboard=False, object_store_memory=200_000_000, _node_ip_address="127.0.0.1"
    )
    try:
        exec(recipe, {"__name__": "__main__"})
    finally:
        ray.shutdown()
    found = [json.loads(line) for path in (tmp_path / "answers").iterdir() for line in path.read_text().splitlines()]
    assert sorted((row["id"], row["answer"]) for row in found) == [(year, str(year)) for year in range(1900, 1960)]
