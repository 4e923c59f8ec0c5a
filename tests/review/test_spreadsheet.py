import csv
import io
import json

import pytest

import curate
from tests.helpers import run, scene, yolo_source
from tests.review.projects import ingest, left_out, twins

VERDICTS = {"a.jpg": "accept", "a-twin.jpg": "accept", "b.jpg": "drop", "b-twin.jpg": "keep"}
LEFT_OUT = {"a-twin.jpg": "duplicate", "b.jpg": "duplicate"}


@pytest.fixture
def table(project):
    ingest(project, twins(*"abc"))
    return curate.write_queue(project / "queue.csv", project=project).path


def filled(table, verdicts):
    header, *rows = csv.reader(io.StringIO(table.read_text("utf-8-sig")))
    for row in rows:
        row[header.index("verdict")] = verdicts.get(row[header.index("image")].rpartition("/")[2], "")
    return [header, *rows]


def save(table, rows, **dialect):
    with table.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)


def test_the_commands_make_the_round_trip_and_a_second_reading_changes_nothing(project):
    ingest(project, twins(*"abc"))
    written = json.loads(run(project, "dedupe", "--write-queue", "queue.csv", "--json").stdout)
    assert written["cases"]["duplicates"] == 3
    save(project / "queue.csv", filled(project / "queue.csv", VERDICTS))
    assert "Answered 2 cases" in run(project, "dedupe", "--read-verdicts", "queue.csv").stdout
    log = (project / "data_manifests/decisions.jsonl").read_bytes()
    again = curate.read_verdicts(project / "queue.csv", project=project)
    assert (again.answered, again.skipped, again.open["duplicates"]) == (0, 2, 1)
    assert (project / "data_manifests/decisions.jsonl").read_bytes() == log
    assert left_out(project) == LEFT_OUT


def test_a_table_that_was_sorted_trimmed_titled_and_saved_with_semicolons(project, table):
    header, *rows = ([f" {row[1].title()}", row[0]] for row in filled(table, VERDICTS))
    save(table, [["Review of the forest set"], [], header, *sorted(rows), ["", ""]], delimiter=";")
    curate.read_verdicts(table, project=project)
    assert left_out(project) == LEFT_OUT


@pytest.mark.parametrize(
    ("verdicts", "message"),
    [
        (VERDICTS | {"c.jpg": "keep", "c-twin.jpg": "dorp"}, r"line \d: 'dorp' is no verdict. Choose from: keep, drop"),
        (VERDICTS | {"c.jpg": "keep"}, r"line \d: .* has 2 rows. Give each a verdict, or none"),
        (VERDICTS | {"c.jpg": "drop", "c-twin.jpg": "drop"}, r"line \d: Keep at least one"),
        ({}, "has no verdicts"),
    ],
)
def test_one_mistake_records_nothing(project, table, verdicts, message):
    save(table, filled(table, verdicts))
    with pytest.raises(curate.InputError, match=rf"queue\.csv.* {message}"):
        curate.read_verdicts(table, project=project)
    assert not (project / "data_manifests/decisions.jsonl").exists()


def test_two_verdicts_on_one_image_are_refused(project, table):
    rows = filled(table, VERDICTS)
    save(table, [*rows, next([row[0], "exclude"] for row in rows[1:] if row[1])])
    with pytest.raises(curate.InputError, match="one image has two verdicts"):
        curate.read_verdicts(table, project=project)


def test_a_filled_table_is_never_overwritten(project, table):
    save(table, filled(table, VERDICTS))
    before = table.read_bytes()
    with pytest.raises(curate.InputError, match="may hold verdicts"):
        curate.write_queue(table, project=project)
    assert table.read_bytes() == before


def test_no_cell_is_a_formula(project):
    source = yolo_source(project / "folders", twins("a") | {"c.jpg": scene(1)})
    curate.ingest([source], project=project)
    recipe = project / "data_manifests/sources.yaml"
    recipe.write_text(recipe.read_text().replace("  folders:", "  '=1+1':"))
    table = curate.write_queue(project / "queue.csv", project=project).path
    cells = [cell for row in filled(table, {}) for cell in row]
    assert "'=1+1/images/a.jpg" in cells
    assert not [cell for cell in cells if cell.startswith("=")]
