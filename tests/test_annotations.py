"""Annotated recordings, as Audacity, Raven, spreadsheets and skser itself save them."""

import shutil
import warnings

import numpy as np
import pytest
import soundfile
from sklearn.model_selection import check_cv

from skser import Excerpt
from skser.datasets import load_clips, load_recordings, recordings
from skser.datasets.recordings import holds_recordings
from skser.datasets.times import parse_seconds
from skser.evaluation.clips import make_splits
from skser.text import write_csv

EVENTS = [(1.5, 2.25, "owl"), (2.0, 65.5, "rain")]
AUDACITY = "1.500000\t2.250000\towl\n2.000000\t65.500000\train\n"
RAVEN_HEAD = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tSpecies\n"
RAVEN = (
    RAVEN_HEAD
    + "1\tSpectrogram 1\t1\t1.5\t2.25\t90.0\towl\n2\tSpectrogram 1\t1\t2\t65.5\t0\train\n"
)
TABLE = "file,onset,offset,label\na.wav,1.5,2.25,owl\na.wav,2,65.5,rain\n"


def record(path, seconds=70):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.zeros(100 * seconds), 100)
    return path


@pytest.fixture
def folder_with(tmp_path):
    record(tmp_path / "a.wav")

    def write(name, text):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path

    return write


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", AUDACITY),
        ("a.wav.txt", "\ufeff" + AUDACITY.replace("\n", "\r\n")),
        ("a_labels.txt", AUDACITY.replace(".", ",")),
        ("a.audacity.txt", AUDACITY.replace("\n", "\n\\\t440.0\t880.0\n")),
        ("a.txt", '"1.5"\t"2.25"\t"owl"\n"2"\t"65.5 s"\t"rain"\n'),
        ("a.Table.1.selections.txt", RAVEN),
        ("a.Table.1.selections.txt", RAVEN.replace(".", ",")),
        ("a.txt", RAVEN + RAVEN.removeprefix(RAVEN_HEAD).replace("Spectrogram", "Waveform")),
        ("a.txt", RAVEN.replace("Species", "Annotation\tNotes").replace("owl", 'owl\t"far')),
        ("a.txt", RAVEN.replace("Species", "Who")),
        ("a.txt", RAVEN.replace("Species", "Species\tAnnotation")),
        ("a.csv", "onset,offset,label,score\n1.5000,2.2500,owl,0.9\n2.0000,65.5000,rain,0.8\n"),
        ("events.csv", TABLE),
        ("labels.csv", TABLE.replace("onset,offset", "Start Time (s),End Time (s)")),
        ("labels.csv", TABLE.replace("onset,offset", "start,end").replace("65.5", "1:05.5")),
        ("labels.csv", TABLE.replace("65.5", "0:01:05.50") + "a.wav,1.5,2.25,owl\n"),
        ("x.csv", TABLE.replace(",", ";").replace(".5", ",5").replace(".25", ",25")),
        (
            "x.tsv",
            TABLE.replace("file", "filename").replace("label", "event_label").replace(",", "\t"),
        ),
    ],
)
def test_annotations_as_they_are_saved(name, text, folder_with):
    folder = folder_with(name, text)
    for path in (folder, folder / name):
        found = load_recordings(path)
        assert holds_recordings(path)
        assert (list(found.data), list(found.target)) == ([str(folder / "a.wav")], [EVENTS])
        assert (found.annotations, found.folds, found.groups) == ([folder / name], None, None)
        clips = load_clips(path)
        assert list(clips.data) == [Excerpt(found.data[0], *event[:2]) for event in EVENTS]
        assert list(clips.target) == ["owl", "rain"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", AUDACITY.replace("65.5", "1.5"), "a.txt, line 2 ends at 1.5 s, before"),
        (
            "a.txt",
            AUDACITY.replace("65.5", "75.5"),
            "line 2 ends at 75.5 s, past the end of .*a.wav",
        ),
        ("a.txt", AUDACITY.replace("1.5", "-1.5"), "line 1 starts at -1.5"),
        ("x.csv", TABLE.replace("rain", ""), "line 3 has no label"),
        ("a.txt", AUDACITY.encode("utf-16"), "a.txt is not text in the UTF-8"),
        ("a.txt", AUDACITY.replace("1.500000", "n/a"), "line 1 has the onset 'n/a'"),
        ("a.txt", "Windy night", "a.txt is not an Audacity label track"),
        ("b.txt", AUDACITY, "b.txt, line 1 has no recording"),
        ("b.Table.1.selections.txt", RAVEN_HEAD, "selections.txt has no recording"),
        ("a.txt", RAVEN.replace("\tSpecies", "\tNotes"), "no column of labels"),
        ("x.csv", TABLE + "b.wav,1,2,owl\n", "line 4: there is no file .*b.wav"),
        ("x.csv", TABLE.replace("65.5", "soon"), "line 3 has the offset 'soon'"),
        ("x.csv", TABLE.replace("65.5", "nan"), "line 3 has the offset 'nan'"),
        ("x.csv", TABLE.replace("65.5", '"2,500"'), "line 3 has the time 2,500"),
        ("x.csv", TABLE.replace("label", "what"), "label_column"),
        (
            "x.csv",
            "file,start,end,label,fold\na.wav,1,2,a,1\na.wav,3,4,a,2",
            "line 3 puts .* fold 2",
        ),
        ("readme.txt", "Nothing here", "no annotated recordings"),
    ],
)
def test_bad_annotations_are_named(name, text, message, folder_with):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        load_recordings(folder_with(name, text))


@pytest.mark.parametrize("text", ["1,200.75", "1.200,75", "1\xa0200,75", "20:00,75", "1200.75 s"])
def test_spellings_of_a_time(text):
    assert parse_seconds(text) == 1200.75


def test_an_unclear_label_column_is_asked_for(folder_with):
    text = RAVEN.replace("Species", "Species\tCall type").replace("owl", "owl\thoot")
    folder = folder_with("a.txt", text.replace("rain", "rain\tpatter"))
    with pytest.raises(ValueError, match=r"--label-column: Species, Call type"):
        load_recordings(folder)
    assert list(load_clips(folder, label_column="call type").target) == ["hoot", "patter"]


def test_a_raven_table_over_several_files(folder_with):
    head = "Selection\tBegin Time (s)\tEnd Time (s)\tBegin Path\tFile Offset (s)\tSpecies\n"
    text = head + "1\t3\t4\tD:\\x\\a.wav\t3\towl\n2\t75\t77\tD:\\x\\b.wav\t5\tfox\n"
    record((folder := folder_with("night.txt", text)) / "b.wav")
    assert list(load_recordings(folder).target) == [[(3, 4, "owl")], [(5, 7, "fox")]]
    with pytest.raises(ValueError, match="File Offset"):
        load_recordings(folder_with("night.txt", text.replace("File Offset", "Delta Time")))


def test_no_events_is_not_the_same_as_no_annotations(folder_with):
    folder = folder_with("a.txt", AUDACITY)
    for name, text in ("b.txt", ""), ("c.txt", RAVEN_HEAD), ("d.csv", "onset,offset,label,score"):
        record((folder_with(name, text) / name).with_suffix(".wav"))
    record(folder_with("a.notes.txt", "Windy") / "e.wav")
    with pytest.warns(UserWarning, match=r"left out: \S*e.wav\. "):
        assert list(load_recordings(folder).target) == [EVENTS, [], [], []]


@pytest.mark.parametrize("name", ["labels.csv", "events.csv"])
def test_only_the_recordings_that_a_table_omits_are_named(name, folder_with):
    record((folder := folder_with(name, TABLE)) / "sub/b.wav")
    with pytest.warns(UserWarning, match=r"left out: \S*b.wav\. "):
        assert list(load_recordings(folder / "sub" / "..").target) == [EVENTS]


def test_dcase_layout_with_a_recording_that_has_no_events(tmp_path):
    for name in "ab":
        record(tmp_path / f"audio/test/{name}.wav")
    (table := tmp_path / "metadata/test/test.tsv").parent.mkdir(parents=True)
    table.write_text("filename\tonset\toffset\tevent_label\na.wav\t1\t2\tDog\nb.wav\t\t\t\n")
    assert list(load_recordings(table).target) == [[(1, 2, "Dog")], []]


def test_two_files_about_one_recording_are_refused(folder_with):
    folder_with("a.txt", AUDACITY)
    with pytest.raises(ValueError, match=r"a.wav is annotated in both .*a.txt and .*x.csv"):
        load_recordings(folder_with("x.csv", TABLE))


def test_point_labels_are_events_but_not_clips(folder_with):
    folder = folder_with("a.txt", AUDACITY + "66.0\t66.0\tclick\n")
    assert load_recordings(folder).target[0] == [*EVENTS, (66, 66, "click")]
    with pytest.warns(UserWarning, match="Point labels.*a.txt, line 3"):
        assert len(load_clips(folder).data) == 2


@pytest.mark.parametrize("text", [AUDACITY, RAVEN])
def test_a_sound_that_was_marked_and_not_named_is_kept(text, folder_with):
    with pytest.warns(UserWarning, match=r"a.txt, line \d has no label"):
        found = load_recordings(folder_with("a.txt", text.replace("\train", "")))
    assert found.target[0] == [EVENTS[0], (2, 65.5, "unlabelled")]


def test_escaped_labels_are_read_back(tmp_path):
    record(tmp_path / "+a.wav")
    with (tmp_path / "found.csv").open("w", encoding="utf-8") as file:
        write_csv(file, ["file", "onset", "offset", "label", "score"], [["+a.wav", 1, 2, "-x", 1]])
    assert list(load_recordings(tmp_path).target) == [[(1, 2, "-x")]]


def test_excerpts_of_one_recording_stay_in_one_fold(tmp_path):
    for index in range(6):
        record(tmp_path / f"{index}.wav").with_suffix(".txt").write_text(AUDACITY + "3\t4\towl")
    clips = load_clips(tmp_path)
    splits = make_splits(clips.target, clips.folds, clips.groups, 3, np.random.RandomState(0))
    files = np.array([excerpt.file for excerpt in clips.data])
    assert [set(files[train]) & set(files[test]) for train, test in splits] == [set()] * 3


def test_a_long_table_opens_each_recording_once(tmp_path, monkeypatch):
    rows = [f"{i % 20}.wav,{i / 100},{i / 100 + 1},a,{i % 2},g{i % 4}" for i in range(5000)]
    (tmp_path / "x.csv").write_text("\n".join(["file,start,end,label,fold,group", *rows]))
    for index in range(20):
        record(tmp_path / f"{index}.wav")
    opened, recording = [], recordings.Recording
    monkeypatch.setattr(recordings, "Recording", lambda *a: opened.append(a) or recording(*a))
    found = load_recordings(tmp_path / "x.csv")
    assert (len(opened), [len(events) for events in found.target]) == (20, [250] * 20)
    assert (list(found.folds), list(found.groups)) == ([0, 1] * 10, ["g0", "g1", "g2", "g3"] * 5)


@pytest.mark.parametrize("columns", ["start,length", "start_ms,end_ms"])
def test_times_that_cannot_be_used_are_not_ignored(columns, folder_with):
    with pytest.raises(ValueError, match=r'column "start.*in seconds'):
        load_clips(folder_with("labels.csv", TABLE.replace("onset,offset", columns)))


def test_a_table_that_is_not_read_is_named(tmp_path):
    for name in ("monday/a.wav", "tuesday/b.wav"):
        record(tmp_path / name, 1).with_suffix(".txt").write_text("A transcript")
    (tmp_path / "results.csv").write_text("file,label,score\nmonday/a.wav,a,1\n")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert list(load_clips(tmp_path).target) == ["monday", "tuesday"]
    (tmp_path / "birds.csv").write_text("file,label\nmonday/a.wav,a\n")
    with pytest.warns(UserWarning, match="birds.csv is not read"):
        load_clips(tmp_path)
    (tmp_path / "birds.csv").rename(tmp_path / "labels.xlsx")
    with pytest.raises(ValueError, match=r"labels.xlsx seems to hold the labels"):
        load_clips(tmp_path)


@pytest.mark.parametrize(("asked", "rate"), [(None, 16000), (16000, 16000), (48000, 48000)])
def test_rwcp_gives_one_copy_with_its_class(asked, rate, tmp_path):
    for name in ("a1/cherry1", "a1/wood2", "c1/bells5"):
        for khz in (16, 48):
            (folder := tmp_path / name / f"{khz}khz").mkdir(parents=True)
            (folder / "000.raw").write_bytes(bytes(2000 * khz))
    clips = load_clips(tmp_path, raw_sample_rate=asked)
    assert list(clips.target) == ["cherry1", "wood2", "bells5"]
    assert [(len(clip.samples), clip.sample_rate) for clip in clips.data] == [(rate, rate)] * 3


def test_real_annotations(real_data, tmp_path):
    for path in (real_data / "annotations").iterdir():
        shutil.copy(path, tmp_path)
        record(tmp_path / f"{path.name.split('.')[0]}.wav", 300)
    with pytest.warns(UserWarning, match="line 11 has no label"):
        events = load_recordings(tmp_path).target
    assert [len(own) for own in events] == [19, 0, 10, 6, 18]
    assert (events[3][0], events[4][0]) == (
        (154.387792767, 154.911598217, "EATO"),
        (0.101385, 0.36752, "SP"),
    )
    assert sum(map(len, load_recordings(real_data / "finch/train").target)) == 601
    assert len(load_clips(real_data / "finch/test").data) == 1267


def test_scikit_learn_splits_recordings_by_a_number_of_folds(folder_with, tmp_path):
    record(tmp_path / "b.wav")
    folder_with("b.txt", "")
    loaded = load_recordings(folder_with("a.txt", AUDACITY))
    splits = check_cv(2, loaded.target, classifier=True).split(loaded.data, loaded.target)
    assert [loaded.target[test].tolist() for _, test in splits] == [[EVENTS], [[]]]
