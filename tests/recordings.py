"""Making audio files of every kind, with no system program."""

import av
import numpy as np
import soundfile

from skser.audio.damage import DamagedRecording
from skser.audio.gate import open_source

RATE = 16000
# By file name: the container, the codec and its options, for the kinds that soundfile cannot write.
_PYAV_KINDS = {
    "a.m4a": ("ipod", "aac", {"aac_pns": "0"}),  # Substituted noise differs in each decoding.
    "a.mp4": ("mp4", "aac", {"aac_pns": "0"}),
    "a.aac": ("adts", "aac", {"aac_pns": "0"}),
    "a.wv": ("wv", "wavpack", {}),
    "constant.mp3": ("mp3", "libmp3lame", {}),
    "mp3.wav": ("wav", "libmp3lame", {}),
}


def sweep(seconds, rate=RATE):
    """A rising tone whose level wavers, so that no two stretches look alike."""
    time = np.arange(round(seconds * rate)) / rate
    tone = np.sin(2 * np.pi * (200 + 40 * time) * time) * (0.3 + 0.2 * np.sin(7 * time))
    return tone.astype(np.float32)


def encode(path, samples, rate=RATE):
    """Write mono samples in the kind that the file's name gives."""
    if path.name not in _PYAV_KINDS:
        with soundfile.SoundFile(path, "w", rate, 1 if samples.ndim == 1 else 2) as file:
            for at in range(0, len(samples), rate):  # libsndfile's Vorbis crashes on long writes.
                file.write(samples[at : at + rate])
        return path
    kind, codec, options = _PYAV_KINDS[path.name]
    at_start = {"movflags": "faststart"} if kind in ("ipod", "mp4") else {}
    with av.open(str(path), "w", kind, container_options=at_start) as container:
        stream = container.add_stream(codec, rate, options, layout="mono")
        stream.codec_context.bit_rate = 48000
        frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def rewrite(path, change):
    path.write_bytes(change(path.read_bytes()))
    return path


def with_data_size(content, size):
    at = content.index(b"data") + 4
    return content[:at] + size.to_bytes(4, "little") + content[at + 4 :]


def read_past_damage(source):
    """All the samples that a source gives, and the message that follows them, if any."""
    parts, message = [], None
    try:
        with open_source(source, RATE, "The recording") as (blocks, _, _):
            for block in blocks:
                parts.append(block)
    except DamagedRecording as damage:
        message = str(damage)
    return np.concatenate(parts), message
