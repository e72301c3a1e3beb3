"""The whole page."""

import base64
import hashlib
from collections.abc import Mapping
from importlib.resources import files

from skser import __version__
from skser.evaluation.clip_results import Evaluation
from skser.evaluation.event_results import RecordingEvaluation
from skser.report.markup import Markup, tag
from skser.report.sections import clip_section, event_section
from skser.text import Output, open_output

Result = Evaluation | RecordingEvaluation

_MOST_SECTIONS = 12
_MOST_CLASSES, _MOST_CARDS = 500, 36  # On the whole page.


def write_report(
    path: Output, results: Result | Mapping[str, Result], *, title: str = "skser report"
) -> None:
    """Write a web page with an evaluation's figures, and its worst errors to see and hear.

    The page is one file of at most 16 MB, which needs no network.

    Parameters
    ----------
    path : path
    results : result, or dict of results by heading
        From `evaluate` or `evaluate_recordings`; up to 12.
    title : str
    """
    if isinstance(results, Result):
        heading = "Labelling clips" if isinstance(results, Evaluation) else "Finding events"
        results = {heading: results}
    if not (isinstance(results, Mapping) and all(isinstance(r, Result) for r in results.values())):
        raise TypeError("write_report takes what evaluate or evaluate_recordings returns.")
    if not 1 <= len(results) <= _MOST_SECTIONS:
        raise ValueError(f"A report holds 1 to {_MOST_SECTIONS} results, not {len(results)}.")
    limits = _MOST_CLASSES // len(results), _MOST_CARDS // len(results)
    sections = [
        tag(
            "section",
            tag("h2", heading),
            clip_section(r, *limits) if isinstance(r, Evaluation) else event_section(r, *limits),
            id=f"part-{number}",
        )
        for number, (heading, r) in enumerate(results.items())
    ]
    links = [tag("a", heading, href=f"#part-{number}") for number, heading in enumerate(results)]
    script = _resource("page.js")
    body = tag(
        "body",
        tag("header", tag("h1", title), tag("nav", *links) if links[1:] else None),
        tag("main", *sections),
        tag("footer", f"Made by skser {__version__}"),
        tag("script", script),
    )
    with open_output(path) as file:
        file.write(f"<!DOCTYPE html>\n{tag('html', _head(title, script), body, lang='en')}\n")


def _head(title: str, script: str) -> Markup:
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    # The browser itself then refuses the network, and any script but this one.
    policy = Markup(
        "default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'; "
        f"script-src 'sha256-{digest}'"
    )
    return tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", _resource("page.css")),
    )


def _resource(name: str) -> Markup:
    return Markup(files("skser.report").joinpath(name).read_text("utf-8"))
