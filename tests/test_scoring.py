import sys
import types
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skser import Event, score_events
from skser.audio.batch import object_array
from skser.detection.scoring import match_events

TRUTH = [(1.0, 1.5, "owl"), (3.0, 5.5, "owl"), (3.1, 3.4, "fox")]
FOUND = [Event(1.1, 1.4, "owl", 0.9), Event(3.5, 5.0, "owl", 0.8), Event(3.0, 3.2, "fox", 0.7)]


@pytest.fixture(scope="module")
def sed_eval():
    # It imports pkg_resources, which setuptools has dropped, only to find its own example files.
    with pytest.MonkeyPatch.context() as patch:
        if not find_spec("pkg_resources"):
            patch.setitem(sys.modules, "pkg_resources", types.ModuleType("pkg_resources"))
        import sed_eval
    return sed_eval.sound_event


# Times on a coarse grid crowd together, and often lie exactly a collar apart.
an_event = st.builds(
    lambda onset, length, label: (onset / 20, (onset + length) / 20, label),
    st.integers(0, 50),
    st.integers(1, 60),
    st.sampled_from("ab"),
)
a_recording = st.tuples(st.lists(an_event, max_size=15), st.lists(an_event, max_size=15))


@settings(max_examples=150)
@given(st.lists(a_recording, min_size=1, max_size=3), st.sampled_from([0.05, 0.2, 0.5]))
def test_agrees_with_sed_eval(sed_eval, recordings, collar):
    ours = score_events(*zip(*recordings, strict=True), collar=collar)
    references = {
        "by_event": sed_eval.EventBasedMetrics(["a", "b"], t_collar=collar, evaluate_offset=False),
        "by_second": sed_eval.SegmentBasedMetrics(["a", "b"], time_resolution=1.0),
    }
    for kind, reference in references.items():
        for recording in recordings:
            found, truth = (
                [dict(zip(("onset", "offset", "event_label"), e, strict=True)) for e in events]
                for events in recording
            )
            reference.evaluate(truth, found)
        compared = [(ours, reference.overall, reference.overall_f_measure())] + [
            (scores, reference.class_wise[label], reference.class_wise_f_measure(label))
            for label, scores in ours.by_class.items()
        ]
        for scores, counts, ratios in compared:
            tally = getattr(scores, kind)
            assert tally == (counts["Ntp"], counts["Nsys"], counts["Nref"])
            expected = np.nan_to_num([ratios[k] for k in ("precision", "recall", "f_measure")])
            assert [tally.precision, tally.recall, tally.f1] == pytest.approx(expected)


def test_scores_and_their_table():
    scores = score_events(FOUND, TRUTH)
    assert (scores.precision, scores.recall, scores.f1) == (2 / 3, 2 / 3, 2 / 3)
    assert scores.by_class["owl"].by_second == (3, 3, 4)
    assert score_events(FOUND, TRUTH, collar=0.5).f1 == 1
    assert [" ".join(line.split()) for line in str(scores).splitlines()[2:]] == [
        "fox 1 1 1.000 1.000 1.000 1.000 1.000 1.000",
        "owl 2 2 0.500 0.500 0.500 1.000 0.750 0.857",
        "(all) 3 3 0.667 0.667 0.667 1.000 0.800 0.889",
    ]


def test_recordings_are_pooled_and_not_mixed():
    assert score_events([[], FOUND], object_array([TRUTH, []])).by_event == (0, 3, 3)
    assert score_events([FOUND, []], [TRUTH, TRUTH]).by_event == (2, 3, 6)
    assert score_events([], TRUTH).by_event == (0, 0, 3)


def test_the_surer_of_two_detections_is_the_right_one():
    found = [Event(0.9, 2, "owl", 0.1), Event(1.0, 2, "owl", 0.9), Event(1.1, 2, "owl", 0.5)]
    assert match_events(found, TRUTH) == {1: 0}


def test_a_hundred_thousand_long_crowded_events():
    truth = [(index / 1000, 1e6, "a") for index in range(100_000)]
    scores = score_events(truth[::-2], truth, collar=50)
    assert (scores.by_event, scores.by_second) == ((50_000, 50_000, 100_000), (10**6,) * 3)


@pytest.mark.parametrize(
    ("found", "options", "message"),
    [
        ([FOUND, FOUND], {}, "2 recordings, and truth of 1"),
        ([(2, 1, "a")], {}, r"found holds \(2, 1, 'a'\)"),
        ([(np.nan, 1, "a")], {}, "not an event"),
        ([("a", 1, 2)], {}, "not an event"),
        ((1, 2, "a"), {}, "not an event"),
        (FOUND, {"collar": -1}, "collar"),
    ],
)
def test_bad_input_is_named(found, options, message):
    with pytest.raises(ValueError, match=message):
        score_events(found, TRUTH, **options)
