"""The worst errors, each with its spectrogram and a player."""

from pathlib import PurePath

from skser.audio.clip import Excerpt
from skser.evaluation.review import Mistake
from skser.report.markup import Markup, join, note, tag
from skser.report.media import Media, make_media


def cards(
    heading: str, advice: str, mistakes: list[Mistake], limit: int, rates: tuple[float, float]
) -> Markup:
    shown = mistakes[:limit]
    count = f"{len(shown)} of {len(mistakes):,}" if shown != mistakes else len(shown)
    return join(
        [
            tag("h3", heading, " ", tag("small", count)),
            note(advice if shown else "There are none."),
            tag("div", *(_card(mistake, rates) for mistake in shown), class_="cards"),
        ]
    )


def _card(mistake: Mistake, rates: tuple[float, float]) -> Markup:
    try:
        media = _media(make_media(mistake, *rates), mistake.span)
    except (ValueError, OSError) as error:  # The file has gone, perhaps.
        media = note(str(error))
    source, path = mistake.source, PurePath(mistake.name)
    onset = source.onset if isinstance(source, Excerpt) else None
    if mistake.span:
        onset = (onset or 0) + mistake.span[0]
    return tag(
        "article",
        tag(
            "dl",
            *_claim("Labelled", mistake.label, mistake.label_score),
            *_claim("Found", mistake.found, mistake.score),
        ),
        media,
        _nearby(mistake),
        tag(
            "p",
            tag("span", PurePath(path.parent.name, path.name), title=mistake.name),
            None if onset is None else tag("b", f" at {_clock(onset)}"),
            class_="place",
        ),
    )


def _claim(who: str, label: object, score: float | None) -> tuple[Markup, Markup]:
    name = tag("i", "nothing") if label is None else tag("b", label)
    return tag("dt", who), tag("dd", name, None if score is None else tag("small", f" {score:.2f}"))


def _nearby(mistake: Mistake) -> Markup | None:
    """A false alarm or a miss is often only a disagreement about when a sound starts."""
    if not (mistake.nearby and mistake.span):
        return None
    delay, how = (
        mistake.nearby[0] - mistake.span[0],
        "labelled" if mistake.label is None else "found",
    )
    when = f"{abs(delay):.2f} s {'later' if delay > 0 else 'earlier'}"
    return tag("p", tag("b", mistake.nearby[2]), f" is {how} from {when}", class_="nearby")


def _media(media: Media, span: tuple[float, float] | None) -> Markup:
    seconds, marker = media.stop - media.start, None
    if span:
        left, right = (min(100 * (time - media.start) / seconds, 100) for time in span)
        marker = tag("span", class_="span", style=f"left:{left:.1f}%;width:{right - left:.1f}%")
    slowed = f", slowed {media.slowing} times" if media.slowing > 1 else ""
    figure = tag(
        "figure",
        tag("img", src=media.picture, alt="Spectrogram"),
        marker,
        tag("span", class_="playhead"),
        tag("span", f"{media.top_hz / 1000:.3g} kHz", class_="top"),
        tag("span", f"{seconds:.2f} s{slowed}", class_="length"),
        title="Click to play from here",
    )
    return join([figure, tag("audio", src=media.sound, controls="", preload="metadata")])


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 2), 60)
    hours, minutes = divmod(int(minutes), 60)
    return f"{hours}:{minutes:02}:{rest:05.2f}" if hours else f"{minutes}:{rest:05.2f}"
