"""The product, the network and the kernel machine, each against something plainer."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, log_expit
from sklearn.cluster import KMeans

from skser.numerics.learning.kernel_machine import fit_kernel_machine
from skser.numerics.learning.landmarks import cluster_centres
from skser.numerics.learning.network import Network, backpropagate, fit_probability
from skser.numerics.learning.open_set import OpenSet
from skser.numerics.learning.products import row_products
from skser.numerics.learning.projection import with_projection
from skser.numerics.learning.scaling import Scaling, kernel_scaling


@given(n=st.integers(1, 140), m=st.integers(1, 20), k=st.integers(1, 300))
def test_products_are_right_and_do_not_depend_on_other_rows(n, m, k):
    random = np.random.default_rng(n)
    rows, others = random.random((n, k), np.float32), random.random((m, k), np.float32)
    products = row_products(rows, others)
    np.testing.assert_allclose(products, rows.astype(float) @ others.T, rtol=1e-5)
    np.testing.assert_array_equal(products, [row_products(row[None], others)[0] for row in rows])


def test_gradients_match_finite_differences(random):
    shapes = [(5, 3), (4, 5), (2, 4)]
    network, slopes = (
        Network([random.normal(size=s) for s in shapes], [random.normal(size=s[0]) for s in shapes])
        for _ in range(2)
    )
    inputs, targets, weights = random.normal(size=(9, 3)), random.random((9, 2)), np.array([1, 3])

    def loss():
        logits = network.logits(inputs)
        return -(weights * (targets * log_expit(logits) + (1 - targets) * log_expit(-logits))).sum()

    backpropagate(network, inputs, targets, weights, slopes)
    for values, found in zip(sum(network, []), sum(slopes, []), strict=True):  # noqa: RUF017
        for place in np.ndindex(values.shape):
            before = loss()
            values[place] += 1e-7
            assert found[place] == pytest.approx((loss() - before) / 1e-7, abs=1e-3)


def test_a_network_recovers_known_probabilities(random):
    inputs = random.normal(size=(20000, 2))
    truth = expit(2 * inputs[:, 0] - np.abs(inputs[:, 1]))
    network = fit_probability(inputs, random.random(len(truth)) < truth, 1000, 0)
    assert np.abs(expit(network.logits(inputs)[:, 0]) - truth).mean() < 0.02


def test_held_out_scores_are_those_of_a_fit_without_the_fold(random):
    X, targets, folds = random.normal(size=(90, 4)), random.random((90, 2)), np.arange(90) % 3
    scaling = Scaling(np.zeros(4), np.full(4, 2.0), np.ones(4))
    scaled = scaling.apply_to_all([X[:50], X[50:]], 2)

    def fit(weights):
        return fit_kernel_machine(
            scaled, targets, weights, folds, scaled[:30], scaling, 0.1, np.arange(90), 2
        )

    held_out = fit(np.ones(90))[1]
    without = fit((folds != 1) * 1.0)[0].scores(X[folds == 1])
    np.testing.assert_allclose(held_out[folds == 1], without, atol=2e-3)


@pytest.mark.parametrize("relevance", [0, 0.5])
def test_scaling_gives_the_mean_distance_and_favours_telling_features(relevance, random):
    labels = np.arange(400) % 2
    X = np.column_stack([labels + random.normal(0, 0.2, 400), 50 * random.normal(size=400)])
    scaled = kernel_scaling(X, labels, 3.0, relevance, 400).apply(X)
    assert ((scaled[:, None] - scaled) ** 2).sum(axis=2).mean() == pytest.approx(3, rel=1e-3)
    assert (scaled[:, 0].std() > 5 * scaled[:, 1].std()) == bool(relevance)


def test_landmarks_are_two_rounds_of_k_means_in_each_class(random):
    rows, labels, seeds = random.normal(size=(120, 5)), np.arange(120) % 3 - 1, np.arange(12)
    centres = cluster_centres(rows, labels, seeds, 2)
    for label in (-1, 0, 1):
        own = labels[seeds] == label
        peer = KMeans(4, init=rows[seeds[own]], n_init=1, max_iter=2).fit(rows[labels == label])
        np.testing.assert_allclose(centres[own], peer.cluster_centers_, atol=1e-9)


def test_the_projection_matches_whitening_and_then_pca(random):
    labels = np.arange(300) % 4
    X = random.normal(size=(300, 9)) @ random.normal(size=(9, 9))
    X = (X + 2 * random.normal(size=(4, 9))[labels]).astype(np.float32)
    scaling = kernel_scaling(X, labels, 1.0, 0, 300)
    rows = scaling.apply(X).astype(float)
    within = sum(np.cov(rows[labels == label].T) for label in range(4))
    values, vectors = np.linalg.eigh(0.15 * within / within.diagonal().mean() + 0.85 * np.eye(9))
    left, sizes, _ = np.linalg.svd(rows @ vectors / np.sqrt(values), full_matrices=False)
    expected = left[:, :3] * sizes[:3] * np.linalg.norm(rows) / np.linalg.norm(sizes[:3])
    found = with_projection(scaling, X, labels, 3, 1000).apply(X)
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=5e-3)


def test_a_class_that_usually_scores_high_asks_more_of_a_clip():
    open_set = OpenSet.of(np.array([0.9, 0.4, 0.6, 0.6, 0.6]), np.full(5, 20))
    scores = 0.5 * np.eye(5)[[0, 1, 1]]
    scores[2, 4] = -0.6
    assert (open_set.lead(scores[:, None], np.full(3, np.inf)) > 0).tolist() == [False, True, False]


def test_few_classes_ask_more_of_a_clip_and_few_samples_less():
    def threshold(n_classes, size):
        return OpenSet.of(np.full(n_classes, 0.7), np.full(n_classes, size)).thresholds[0]

    assert threshold(1, 12) > threshold(2, 12) > threshold(4, 12) > threshold(4, 1) + 0.15


def test_either_view_can_vouch_for_the_class_that_their_mean_chooses():
    open_set = OpenSet.of(np.full(2, 0.7), np.full(2, 20))
    views = np.array([[[0.7, 0], [0.1, 0]], [[0.4, 0], [0.4, 0]], [[0.4, 0.7], [0.4, 0]]])
    lead = open_set.lead(views, np.full(3, np.inf)) + open_set.thresholds[0]
    np.testing.assert_allclose(lead, [0.7, 0.4, 0.4 + 0.25 * 0.35])
