import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from torch import nn

from leafdx.cli.app import main
from leafdx.evaluation import corruptions, frequencies
from leafdx.evaluation.degraded import interleaved
from leafdx.model import Card, load
from leafdx.photos import load_dataset
from leafdx.training.networks import Backbone
from leafdx.training.reproduce import mlfanet, runner
from leafdx.training.reproduce.bench import Bench
from leafdx.training.reproduce.mlfanet_scoring import Examination
from leafdx.training.reproduce.results import Results
from leafdx.training.run import Run
from leafdx.training.supervised import Schedule, as_model, fit_classifier

DOCS = Path(__file__).parents[3] / "docs"
ROWS = {row.name: row for row in mlfanet.ROWS}


@pytest.fixture(scope="module")
def tomatoes(tmp_path_factory):
    """Nine classes of coloured blotches."""
    root, rng = tmp_path_factory.mktemp("tomatoes"), np.random.default_rng(0)
    for letter, colour in zip("abcdefghi", rng.integers(40, 215, (9, 3)), strict=True):
        for split, count in (("train", 4), ("test", 1)):
            (folder := root / split / f"Tomato___{letter}").mkdir(parents=True)
            for name in "wxyz"[:count]:
                blotches = (colour + rng.integers(-40, 40, (8, 8, 3))).astype(np.uint8)
                Image.fromarray(blotches).resize((64, 64)).save(folder / f"{name}.png")
    return root


@pytest.fixture
def docs(tomatoes, tmp_path, monkeypatch):
    """docs(page, language) lists that page's code blocks, in a folder where `plantvillage` exists."""
    shutil.copytree(tomatoes, tmp_path / "plantvillage")
    monkeypatch.chdir(tmp_path)
    return lambda page, language: re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def commands(blocks):
    return [shlex.split(line)[1:] for block in blocks for line in block.splitlines()]


def test_the_python_of_the_docs_runs(docs):
    for block in docs("mlfanet.md", "python"):
        exec(block, {})
    assert len(load("mine.leafdx").labels) == 9


def test_the_commands_of_the_docs_exist(docs):
    for command in commands(docs("mlfanet.md", "sh") + docs("reproduce.md", "sh")):
        assert main([*command, "--help"]) == 0


def test_the_printed_figures_add_up_as_the_paper_says():
    assert ROWS["mlfanet"].printed["corrupted"] == pytest.approx(84.0, abs=0.05)
    assert ROWS["mlfanet"].printed["gap"] == pytest.approx(15.4, abs=0.05)
    assert ROWS["efficientnet-b3"].printed["gap"] == pytest.approx(25.9, abs=0.05)
    for printed in (row.printed for row in mlfanet.ROWS if row.scale == "depth"):
        for cutoff in (28, 14, 7):
            assert printed["clean"] - printed[f"LFR {cutoff}"] == pytest.approx(printed[f"gap {cutoff}"], abs=0.11)


def test_every_row_is_in_a_table_and_every_claim_names_rows():
    assert {name for table in mlfanet.TABLES for name in table.rows} == set(ROWS)
    assert {name for claim in mlfanet.CLAIMS for one in claim.comparisons for name in (one.high, one.low)} <= set(ROWS)


def test_no_network_is_planned_for_over_an_hour_and_the_paper_budget_shares_them():
    assert max(cost for row in mlfanet.ROWS for cost in mlfanet.minutes(row, "cpu").values()) <= 60
    assert mlfanet.minutes(ROWS["resnet-50"], "paper") == mlfanet.minutes(ROWS["depth-resnet-50"], "paper")


def test_the_smoke_budget_fills_every_cell_and_draws_every_figure(docs):
    rows = ["mlfanet", "full-mlfanet", "full-plain", "depth-resnet-18"]
    options = [part for row in rows for part in ("--row", row)]
    assert main([*commands(docs("reproduce.md", "sh"))[0], *options]) == 0
    results = Results(Path("results/mlfanet.csv"), "smoke")
    for table in mlfanet.TABLES:
        assert all(results.score(row, measure) for row in table.rows if row in rows for measure in table.measures)
    figures = {
        "gap",
        "curves",
        "confusion",
        "corruptions",
        "reconstructions",
        "spectra",
        "weights-compared",
        "weights-full",
    }
    assert {file.stem.removeprefix("mlfanet-smoke-") for file in Path("results").glob("*.png")} == figures
    assert not runner.still_to_run(runner.plan(mlfanet, rows=rows), results)

    page = Path("results/mlfanet-smoke.md").read_bytes()
    shutil.rmtree("results/work")
    assert main([*commands(docs("reproduce.md", "sh"))[0], "--report-only"]) == 0
    assert Path("results/mlfanet-smoke.md").read_bytes() == page


def test_a_row_scores_as_evaluate_scores_the_exported_model(tomatoes, tmp_path):
    class Colours:
        def build(self, size):
            return Backbone(nn.Sequential(nn.Conv2d(3, 32, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()), size)

    bench = Bench.set_up(load_dataset(tomatoes), "smoke", tmp_path)
    run, schedule = Run(bench.folder, "cpu"), Schedule(32, 1, 40, learning_rate=0.05, validation=0)
    classifier = fit_classifier(Colours(), bench.fitting, schedule, run)
    model = as_model(classifier, Card("colours", "baseline"), bench.fitting, schedule)
    ours = Examination(classifier, interleaved(bench.scoring, 0), bench, run)
    corrupted, rebuilt = corruptions(model, tomatoes, sample=1, extra=False), frequencies(model, tomatoes, cutoffs=[2])
    assert 100 / 9 < corrupted.corrupted < corrupted.clean == ours.clean()
    assert np.trace(ours.confusion()) == round(9 * corrupted.clean / 100)
    assert ours.corrupted(1).items() >= {"gap": corrupted.gap, **corrupted.groups}.items()
    assert ours.rebuilt("low", 2)["LFR 2"] == rebuilt.cutoffs[2].low_pass
    assert ours.rebuilt("high", 2)["HFR 2"] == rebuilt.cutoffs[2].high_pass
