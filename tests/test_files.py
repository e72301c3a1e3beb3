"""Audio files and folders as they really come."""

import shutil
import unicodedata

import numpy as np
import pytest
import soundfile
import soxr

from skser import MFCC, SoundEventClassifier, detect_events
from skser.audio import blocks
from skser.audio.gate import load
from skser.datasets import load_clips

FORMATS = [
    ("a.wav", "WAV", subtype)
    for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")
] + [
    ("A.WAV", "WAVEX", "PCM_24"),
    ("é b.flac", "FLAC", "PCM_16"),
    ("a.ogg", "OGG", "VORBIS"),
    ("a.mp3", "MP3", "MPEG_LAYER_III"),
    ("a.aiff", "AIFF", "PCM_16"),
]


def write(path, samples=None, rate=16000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(
        path, np.sin(np.arange(2000.0)) / 2 if samples is None else samples, rate, **options
    )
    return path


@pytest.mark.parametrize(("name", "container", "subtype"), FORMATS)
@pytest.mark.parametrize(("rate", "channels"), [(16000, 1), (44100, 2)])
def test_formats_rates_and_channels(
    name, container, subtype, rate, channels, events, model, tmp_path
):
    chosen = [1, 9, 17, 25]
    for i in chosen:
        samples = np.tile(soxr.resample(events[0][i], 16000, rate)[:, None], channels)
        samples *= 0.8 / np.abs(samples).max()
        write(tmp_path / events[1][i] / name, samples, rate, format=container, subtype=subtype)
    clips = load_clips(tmp_path)
    assert len(clips.data) == 4
    np.testing.assert_array_equal(model.predict(clips.data), clips.target)


def test_one_set_can_mix_rates_and_channel_counts(events, tmp_path):
    for i, (samples, label) in enumerate(zip(events[0][:16], events[1], strict=False)):
        rate = (16000, 22050, 48000)[i % 3]
        channels = np.tile(soxr.resample(samples, 16000, rate)[:, None], 1 + i % 4)
        write(tmp_path / label / f"{i}.wav", channels, rate)
    clips = load_clips(tmp_path)
    fitted = SoundEventClassifier().fit(clips.data, clips.target)
    np.testing.assert_array_equal(fitted.predict(events[0][:16]), events[1][:16])


def test_a_dc_offset_changes_nothing(events, model, tmp_path):
    samples = soxr.resample(events[0][0], 16000, 48000) / 10
    paths = [write(tmp_path / f"{dc}.wav", samples + dc, 48000, subtype="FLOAT") for dc in (0, 0.5)]
    np.testing.assert_allclose(*model.predict_proba(paths), atol=1e-3)


@pytest.mark.parametrize("name", ["a.mp3", "a.ogg", "a.rf64", "a.wav"])
def test_blocks_join_up_to_the_whole_file(name, random, tmp_path, monkeypatch):
    path = write(tmp_path / name, random.uniform(-0.5, 0.5, 60000))
    if name == "a.wav":
        path.write_bytes(path.read_bytes() + b"LIST\0\x10\0\0" + b"\1" * 4096)
    monkeypatch.setattr(blocks, "BLOCK_VALUES", 7001)
    np.testing.assert_allclose(load(path, 16000, "")[0], soundfile.read(path)[0], atol=1e-5)


def test_a_class_folder_without_audio_is_named(tmp_path):
    write(tmp_path / "a" / "a.wav")
    (tmp_path / "b").mkdir()
    with pytest.warns(UserWarning, match="b has no audio files"):
        load_clips(tmp_path)


def test_messy_class_folders(tmp_path):
    wanted = [
        write(tmp_path / name) for name in ("007/a.wav", "NA/day 1/b.WAV", "porte fermée/c.flac")
    ]
    for name in ("007/._a.wav", ".DS_Store", "NA/notes.txt", "readme.md", "__MACOSX/007/a.wav"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(b"junk")
    (tmp_path / "NA/loop").symlink_to(tmp_path / "NA")
    clips = load_clips(tmp_path)
    assert list(clips.data) == [str(path) for path in wanted]
    assert list(clips.target) == ["007", "NA", "porte fermée"]
    assert clips.folds is None


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("x.wav", lambda content: b"", "0 bytes"),
        ("x.wav", lambda content: content[:44], "no samples"),
        ("x.wav", lambda content: content[:30], "header that is cut off"),
        ("x.wav", lambda content: content[:-500], "cut off"),
        ("x.rf64", lambda content: content[:-500], "cut off"),
        ("x.ogg", lambda content: content[:-500], "cut off"),
        ("x.mp3", lambda content: content[:-5000], "cut off"),
        ("x.wac", lambda content: content, "Wildlife Acoustics"),
        ("x.w4v", lambda content: content, "Wildlife Acoustics"),
        ("x.aiff", lambda content: content[:-500], "cut off"),
        ("x.aiff", lambda content: content + content[-5001:], "not closed properly"),
        ("x.flac", lambda content: content[:-500], "cut off"),
        ("x.w64", lambda content: content[:-500], "cut off"),
        ("x.au", lambda content: content[:-500], "cut off"),
        ("x.sph", lambda content: content[:-500], "cut off"),
        ("x.m4a", lambda content: b"\0\0\0\x20ftypM4A " + bytes(500), "cannot be decoded"),
        ("x.raw", lambda content: content, "raw_sample_rate"),
    ],
)
def test_bad_files_are_named(name, damage, message, random, tmp_path):
    container = "WAV" if name[2:] in ("m4a", "raw", "wac", "w4v") else {"x.sph": "NIST"}.get(name)
    path = write(tmp_path / "a" / name, random.uniform(-0.5, 0.5, 90000), format=container)
    path.write_bytes(damage(path.read_bytes()))
    for read in (lambda: [path], lambda: load_clips(tmp_path).data):
        with pytest.raises(ValueError, match=f"{name}.*({message})"):
            MFCC().fit_transform(read())


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("length", [999, 1000])
@pytest.mark.parametrize("container", ["W64", "AU", "NIST"])
def test_whole_files_of_rarer_formats_are_read(container, length, channels, random, tmp_path):
    samples = random.uniform(-0.5, 0.5, (length, channels))
    paths = [write(tmp_path / f"{name}.snd", samples, format=name) for name in ("WAV", container)]
    np.testing.assert_allclose(*MFCC().fit_transform(paths), atol=1e-2)


@pytest.mark.parametrize(
    ("name", "endian", "size_field"),
    [
        ("x.w64", "FILE", slice(16, 24)),
        ("x.au", "BIG", slice(8, 12)),
        ("x.au", "LITTLE", slice(8, 12)),
    ],
)
def test_a_streamed_file_of_unknown_size_is_not_cut_off(name, endian, size_field, random, tmp_path):
    path = write(tmp_path / name, random.uniform(-0.5, 0.5, 9000), endian=endian)
    whole, content = MFCC().fit_transform([path]), bytearray(path.read_bytes())
    path.write_bytes(content[:-500])
    with pytest.raises(ValueError, match="cut off"):
        MFCC().fit_transform([path])
    content[size_field] = b"\xff" * len(content[size_field])
    path.write_bytes(content)
    np.testing.assert_array_equal(MFCC().fit_transform([path]), whole)


def test_a_table_names_all_its_missing_files(tmp_path):
    write(tmp_path / "here.wav")
    (tmp_path / "labels.csv").write_text("file,label\ngone.wav,a\nhere.wav,a\nlost.wav,b\n")
    with pytest.raises(FileNotFoundError, match=r"line 2.*gone.wav.*\n.*line 4.*lost.wav"):
        load_clips(tmp_path)


def test_limits_are_checked_from_the_header(model, tmp_path, monkeypatch):
    long = write(tmp_path / "a" / "long.flac", np.zeros(301_000), 1000)
    slow = write(tmp_path / "slow.wav", rate=10)
    monkeypatch.delattr("skser.audio.compressed.decode")
    with pytest.raises(ValueError, match=r"long.flac.* 301 s.*skser detect"):
        model.predict([long])
    with pytest.raises(ValueError, match=r"slow.wav.*sample rate of 10"):
        detect_events(model, slow)


def test_unlabelled_and_missing_files_are_named(tmp_path):
    write(tmp_path / "stray.wav")
    with pytest.raises(ValueError, match=r"stray.wav has no label"):
        load_clips(tmp_path)
    (tmp_path / "labels.csv").write_text("file,label\nstray.wav,a\ngone.wav,b\n")
    with pytest.raises(FileNotFoundError, match=r"line 3.*gone.wav"):
        load_clips(tmp_path)


def test_raw_files_load_given_their_rate(events, model, tmp_path):
    (tmp_path / "a").mkdir()
    whole = (events[0][0] * 30000).astype("<i2")
    whole.tofile(tmp_path / "a" / "000.raw")
    clips = load_clips(tmp_path, raw_sample_rate=16000)
    np.testing.assert_array_equal(model.predict_proba(clips.data), model.predict_proba([whole]))


@pytest.mark.parametrize(
    ("table", "text", "audio"),
    [
        (
            "meta/esc50.csv",
            "filename,fold,target,category,esc10,src_file,take\n3-7-A-0.wav,3,0,dog,True,7,A\n",
            "audio/3-7-A-0.wav",
        ),
        (
            "metadata/UrbanSound8K.csv",
            "slice_file_name,fsID,start,end,salience,fold,classID,class\n7-3.wav,7,0,1,1,3,3,dog\n",
            "audio/fold3/7-3.wav",
        ),
    ],
)
def test_published_layouts(table, text, audio, tmp_path):
    write(tmp_path / audio)
    (tmp_path / table).parent.mkdir()
    (tmp_path / table).write_text(text)
    for clips in (load_clips(tmp_path), load_clips(tmp_path / table)):
        assert (clips.data[0], clips.target[0], clips.folds[0]) == (str(tmp_path / audio), "dog", 3)


CLEAN = "file,label,fold\nx/a.wav,007,1\nx/é.wav,NA,2\n"


@pytest.fixture
def load_table(tmp_path):
    write(tmp_path / "x/a.wav")
    shutil.copy(tmp_path / "x/a.wav", tmp_path / unicodedata.normalize("NFD", "x/é.wav"))

    def load_from(content):
        (tmp_path / "labels.csv").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        clips = load_clips(tmp_path)
        return list(clips.data), list(clips.target), list(clips.folds)

    return load_from


@pytest.mark.parametrize(
    "variant",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("file,label", " File Name ,LABEL"),
        CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace("\n", ',"a, b"\n'),
        CLEAN.replace("/", "\\"),
        CLEAN.replace(",1\n", ",1.0\n"),
        "Knocks, May 2026,\n\n" + CLEAN,
    ],
)
def test_tables_as_spreadsheets_save_them(variant, load_table):
    clean = load_table(CLEAN)
    assert clean[1:] == (["007", "NA"], [1, 2])
    assert load_table(variant) == clean


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        (CLEAN.encode("cp1252"), "UTF-8"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.replace("label", "what"), "no header row"),
        (CLEAN.replace("fold", "label"), "two columns"),
        (CLEAN.replace("007", ""), "line 2 has no label"),
        (CLEAN.replace("007", "a,b"), "line 2 has more cells"),
        (CLEAN.replace("007", '"007'), "quotes"),
        (CLEAN + "x/a.wav,b,2\n", "line 4 repeats"),
        (CLEAN.replace(",2\n", ",#N/A\n"), "line 3 has the fold '#N/A'"),
        ('file,label,note\nx/a.wav,a,"\nx/b.wav,b,"\n', "takes in other rows"),
        (CLEAN + "x/../x/a.wav,b,2\n", "line 4 repeats"),
        ("file,label\n", "no rows"),
    ],
)
def test_unclear_tables_get_a_message(variant, message, load_table):
    with pytest.raises(ValueError, match=message):
        load_table(variant)


def test_labels_that_look_the_same_are_one_class(load_table):
    labels = load_table(CLEAN.replace("007", "un caf\u00e9").replace("NA", "un\u00a0cafe\u0301"))[1]
    assert labels == ["un caf\u00e9"] * 2
