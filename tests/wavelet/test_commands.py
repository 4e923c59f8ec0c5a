import csv
import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

import curate
from curate import InputError, read_manifest
from tests.helpers import write_files
from tests.wavelet.projects import picture
from train.cli import main
from train.wavelet.evaluation import compare, evaluate
from train.wavelet.tables import fill_tables

SMALL = ["--backbone", "mobilenet", "--imgsz", 48, "--band-size", 32]


@pytest.fixture
def command(trained, monkeypatch):
    monkeypatch.chdir(trained)
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_train_then_eval(command, weights):
    fitted = json.loads(command("wavelet", "--manifest", *SMALL, "--weights", weights, "--json").stdout)
    assert (fitted["accuracy"], fitted["f1"], fitted["part"], list(fitted["cross_validation"])) == (
        1,
        1,
        "val",
        ["groups"],
    )
    scored = json.loads(command("eval", fitted["run"], "--json").stdout)
    assert [scored[key] for key in ("confusion", "parameters")] == [fitted["confusion"], fitted["parameters"]]
    printed = command("wavelet", *SMALL, "--weights", weights, "--cv", "both", "--folds", 2).stdout
    assert all(words in printed for words in ("2 folds by groups", "2 folds at random", "Next: train eval"))
    assert "+0.000" in command("eval", fitted["run"], "--against", "wavelet").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["wavelet", "--band-size", 32], "inceptionv3 needs a band_size of at least 75"),
        (["wavelet", "--imgsz", 99999], "imgsz"),
        (["wavelet", "--cost", "nan"], "cost"),
        (["wavelet", "--folds", 1], "--folds of at least 2"),
        (["wavelet", "--positive", "flame"], "one of fire, nofire"),
        (["wavelet", "--name", "../up"], "plain name"),
        (["wavelet", "--device", "abacus"], "no device 'abacus'"),
        (["wavelet", "--device", "meta"], "no device 'meta'"),
        (["wavelet", "--weights", "source"], "source holds no weights of inceptionv3"),
        (["wavelet-tables", "--weights", "source"], "No backbone can be had"),
        (["wavelet-tables", "--weights", ".", "--backbone", "alexnet"], "no weights of alexnet"),
    ],
)
def test_a_mistake_gets_a_sentence_and_no_run(command, trained, arguments, cause):
    result = command(*arguments)
    assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr
    assert [path.name for path in (trained / "runs").iterdir()] == ["wavelet"]


def test_a_classifier_is_refused_where_a_detector_is_needed(trained):
    from train.asca.run import Run

    with pytest.raises(InputError, match="holds a classifier, and this needs a detector"):
        Run(trained / "runs/wavelet").settings()


def test_images_that_the_run_trained_on_are_refused(trained):
    learnt = {row.content for row in read_manifest(trained).part("train")}
    curate.split(project=trained, fresh=True, seed=1)
    seen = sum(row.content in learnt for row in read_manifest(trained).part("test"))
    with pytest.raises(InputError, match=f"trained on {seen} images now in test"):
        evaluate("wavelet", project=trained, part="test")
    assert evaluate("wavelet", project=trained, part="test", skip_seen=True).skipped == seen


def test_a_wrong_label_is_on_the_page_as_text_and_a_comparison_skips_new_images(trained, train):
    write_files(trained / "more", {"nofire/R&amp;D.png": picture("fire", 99), "fire/b.png": picture("fire", 98)})
    curate.ingest([trained / "more"], project=trained)
    recipe = trained / "data_manifests/sources.yaml"
    recipe.write_text(recipe.read_text().replace("path: more", "path: more\n    only: test"))
    curate.split(project=trained)
    result = evaluate("wavelet", project=trained, part="test", report=True)
    assert result.by["source"]["more"].confusion == [[1, 0], [1, 0]]
    assert "more/nofire/R&amp;amp;D.png" in result.report.read_text("utf-8")
    later = train(trained, {"classifier": "knn"})
    assert compare(later.run, "wavelet", project=trained, part="test").skipped == 2


def test_the_tables_hold_what_single_runs_give_and_read_each_image_once(trained, train, reads):
    options = {"overrides": {"imgsz": 48, "band_size": 75, "epochs": 1}, "cv": ["random"], "folds": 2}
    tables = fill_tables(trained, weights=trained, wavelets=["db4"], **options)
    assert len(reads) == 2 * 20
    assert [(cell.recipe.wavelet, cell.recipe.classifier) for cell in tables.cells if cell.table == 3] == [
        (wavelet, classifier) for wavelet in ("db4", "none") for classifier in ("svm", "knn", "tree")
    ]
    assert [cell.recipe.reduction for cell in tables.cells if cell.table == 5] == ["mds", "pca", "lda", "none"]
    assert [note.split(".")[0] for note in tables.notes] == ["Left out: inceptionv3", "Left out: alexnet"]
    single = train(trained, {"band_size": 75, "classifier": "tree"}, cv=["random"], folds=2)
    assert tables.cells[2].scores["val"].confusion == single.confusion
    assert tables.cells[2].scores["random"].confusion == single.cross_validation["random"].confusion
    with_wavelet, plain = (tables.cells[index].scores["random"].accuracy for index in (0, 3))
    assert [gain.difference.accuracy for gain in tables.gains] == [with_wavelet - plain]
    lines = list(csv.DictReader(tables.csv.read_text("utf-8-sig").splitlines()))
    assert (len(lines), float(lines[0]["accuracy"])) == (20, with_wavelet)


def test_table_6_is_filled_by_runs(command, trained):
    choices = ["--wavelet", "none", "--classifier", "svm", "--fine-tune", "adam", "--epochs", 1, "--cv", "none"]
    printed = command("wavelet-tables", *SMALL, "--weights", ".", *choices).stdout
    assert "| adam " in printed.partition("Table 6")[2]
    assert len(list(trained.glob("runs/*adam*/learning.png"))) == 1


def test_what_an_exported_model_needs_imports_no_torch():
    code = "import sys, train.cli, train.wavelet.preprocessing, train.wavelet.examples; print(*sys.modules)"
    assert not {"torch", "sklearn"} & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
