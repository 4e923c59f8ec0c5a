"""The program as a whole."""

import json
import subprocess
import sys

import pytest

from curate.recipe import read_recipe
from tests.helpers import run


def test_the_commands_chain_and_each_names_the_next_step(project):
    steps = [["demo", "src"], ["ingest", "src/flights", "src/stills"], ["dedupe"], ["split", "--ratio", "7:2:1"]]
    for step, following in zip(
        steps, ["curate ingest", "curate dedupe", "curate dedupe --review", "train asca"], strict=True
    ):
        result = run(project, *step)
        assert (result.returncode, result.stderr) == (0, "")
        assert result.stdout.splitlines()[-1].startswith(f"Next: {following}")
    assert json.loads(run(project, "split", "--json").stdout)["statuses"] == {"kept": 148, "duplicate": 8}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["split"], "curate ingest SOURCE"),
        (["verify"], "no manifest"),
        (["ingest", "nowhere"], "nowhere does not exist"),
        (["ingest", "--map", "fire"], "not OLD=NEW"),
        (["split", "--ratio", "7:2:x"], "not train:val:test"),
        (["dedupe", "--distance", "99"], "distance"),
    ],
)
def test_a_mistake_gets_a_sentence_and_leaves_nothing_behind(arguments, cause, project):
    result = run(project, *arguments)
    assert (result.returncode, cause in result.stderr, "Traceback" in result.stderr) == (2, True, False)
    assert not list(project.iterdir())


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [("import curate.cli", {"numpy", "cv2", "PIL"}), ("import curate; curate.split, curate.audit", {"torch", "train"})],
)
def test_imports_stay_light(code, unwanted):
    loaded = subprocess.check_output([sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True)
    assert not unwanted & set(loaded.split())


def test_the_papers_recipe_is_valid(request):
    assert len(read_recipe(request.config.rootpath / "data_manifests/sources.yaml").sources) == 2
