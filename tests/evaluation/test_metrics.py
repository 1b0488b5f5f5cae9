import pickle

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from leafdx.evaluation import metrics
from leafdx.evaluation.estimates import Trials, difference, share


@pytest.fixture(params=range(4))
def answers(request):
    rng = np.random.default_rng(request.param)
    truths = rng.choice(5, 400, p=[0.5, 0.2, 0.15, 0.1, 0.05])
    confidences = rng.random(400).round(2)
    said = np.where(rng.random(400) < confidences**0.3, truths, rng.integers(0, 5, 400))
    return truths, said, confidences, np.arange(400)


def test_class_metrics_agree_with_scikit_learn(answers):
    truths, said, _, leaves = answers
    scores = [metrics.class_score("", truths == index, said == index, leaves) for index in range(5)]
    precision, recall, f1, support = reference.precision_recall_fscore_support(truths, said, average=None)
    assert [score.precision for score in scores] == pytest.approx(100 * precision)
    assert [score.recall for score in scores] == pytest.approx(100 * recall)
    assert [score.f1 for score in scores] == pytest.approx(100 * f1)
    assert [score.photos for score in scores] == support.tolist()
    assert all(score.f1.low < score.f1 < score.f1.high for score in scores)
    balanced = metrics.balanced_accuracy(truths, truths == said, leaves)
    assert balanced == pytest.approx(100 * reference.balanced_accuracy_score(truths, said))
    assert np.array_equal(metrics.confusion(truths, said, 5, 5), reference.confusion_matrix(truths, said))


def test_calibration_agrees_with_scikit_learn(answers):
    truths, said, confidences, leaves = answers
    right, sure = calibration_curve(truths == said, confidences, n_bins=10, strategy="uniform")
    bins = metrics.reliability(confidences, truths == said, leaves)
    assert [each.accuracy for each in bins] == pytest.approx(100 * right)
    assert [each.confidence for each in bins] == pytest.approx(100 * sure)
    error = metrics.calibration_error(confidences, truths == said, leaves)
    assert error == pytest.approx(100 * np.average(abs(right - sure), weights=[each.photos for each in bins]))
    assert error.low < error < error.high


def test_precision_against_coverage_agrees_with_scikit_learn(answers):
    truths, said, confidences, leaves = answers
    hits = truths == said
    precision, recall, thresholds = reference.precision_recall_curve(hits, confidences)
    coverage = recall[:-1] * hits.sum() / precision[:-1] / len(hits)
    curve = metrics.coverage_curve(confidences, hits, leaves)
    places = np.searchsorted(thresholds, [point.threshold for point in curve])
    assert [point.precision for point in curve] == pytest.approx(100 * precision[places])
    assert [point.coverage for point in curve] == pytest.approx(100 * coverage[places])
    assert metrics.coverage_at(90, confidences, hits) == pytest.approx(100 * coverage[precision[:-1] >= 0.9].max())


def test_a_photo_without_an_answer_is_never_covered():
    confidences, hits = np.array([0.9, np.nan, 0.8, np.nan]), np.array([True, False, True, False])
    assert metrics.coverage_at(90, confidences, hits) == 50
    assert metrics.coverage_curve(confidences, hits, np.arange(4))[-1].coverage == 50


@pytest.mark.parametrize("right", [0, 7, 30])
def test_the_interval_is_wilsons_and_more_photos_of_the_same_leaves_do_not_narrow_it(right):
    hits, wilson = np.arange(30) < right, stats.binomtest(right, 30).proportion_ci(method="wilson")
    for copies in (1, 6):
        estimate = pickle.loads(pickle.dumps(share(hits.repeat(copies), np.arange(30).repeat(copies))))
        assert (estimate.low, estimate.high) == pytest.approx((100 * wilson.low, 100 * wilson.high))


def test_intervals_cover_the_truth_when_photos_of_a_leaf_are_alike():
    rng, leaves = np.random.default_rng(0), np.arange(60).repeat(8)
    estimates = [share(rng.random(480) < rng.beta(0.8, 0.2, 60)[leaves], leaves) for _ in range(500)]
    assert 0.92 < np.mean([each.low <= 80 <= each.high for each in estimates]) < 0.98


def test_a_difference_has_the_interval_of_the_paired_t_test():
    rng, leaves = np.random.default_rng(0), np.arange(200)
    first, second = rng.random(200) < 0.8, rng.random(200) < 0.7
    gain = difference(Trials((), first, leaves), Trials((), second, leaves))
    assert (gain.low, gain.high) == pytest.approx(stats.ttest_rel(100.0 * first, 100.0 * second).confidence_interval())
