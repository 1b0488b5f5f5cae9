import csv
import shutil

from leafdx.cli.app import main
from leafdx.training.frequency_network import fixed_channels
from leafdx.training.reproduce import frequency
from leafdx.training.reproduce.runner import minutes_on_two_cores, plan

ROWS = {row.name: row for row in frequency.ROWS}


def test_every_experiment_is_a_row_of_some_table_with_a_sound_recipe():
    assert {f"e{number}" for number in range(1, 48)} <= set(ROWS)
    assert {name for table in frequency.TABLES for name in table.rows} == set(ROWS)
    assert [name for name, row in ROWS.items() if row.impossible] == ["e44", "e45", "e46", "e47"]
    assert {name for claim in frequency.CLAIMS for each in claim.comparisons for name in (each.high, each.low)} <= set(
        ROWS
    )
    for budget, side in (("smoke", 16), ("cpu", 32), ("paper", 80)):
        for row in ROWS.values():
            recipe = frequency.recipe_of(row, budget)
            assert recipe.size == side * recipe.block_size
            assert (fixed_channels(recipe) is None) == (recipe.channels == "learned")


def test_the_rows_of_a_table_have_one_schedule():
    for table in frequency.TABLES:
        assert len({ROWS[name].short for name in table.rows if not ROWS[name].impossible}) == 1


def test_the_estimate_counts_a_shared_network_once_and_keeps_each_within_an_hour():
    alone, both = (
        minutes_on_two_cores(frequency, plan(frequency, rows=rows), "cpu") for rows in (["e8"], ["e8", "e7"])
    )
    assert alone < both < 1.25 * alone  # e7 adds only its episodes and its scoring.
    assert max(cost for row in ROWS.values() for cost in frequency.minutes(row, "cpu").values()) < 60


def test_smoke_rows_reach_the_report_with_their_figures(leaf_data, tmp_path):
    names = {"Tomato___healthy": "Apple___healthy", "Tomato___Leaf_Mold": "Grape___Black_rot"}
    for folder in leaf_data.glob("*/*___*"):
        shutil.copytree(folder, tmp_path / "data" / folder.parent.name / names.get(folder.name, folder.name))
    rows = [option for name in ("e8", "e5", "twins-across") for option in ("--row", name)]
    assert (
        main(["reproduce", "frequency", str(tmp_path / "data"), "--budget", "smoke", "-o", str(tmp_path), *rows]) == 0
    )
    with (tmp_path / "frequency.csv").open(encoding="utf-8") as table:
        measured = {(line["row"], line["measure"]) for line in csv.DictReader(table)}
    assert {("e8", "10-shot"), ("e5", "early accuracy"), ("twins-across", "1-shot")} <= measured
    page = (tmp_path / "frequency-smoke.md").read_text(encoding="utf-8")
    assert "not run (86.3)" in page
    for figure in ("channels", "calibration", "beta", "loss", "views"):
        assert f"frequency-smoke-{figure}.png" in page
