"""The report of ``matlens compare``."""

from collections.abc import Iterator
from pathlib import Path

from matlens.evaluation.paired import LEVEL
from matlens.findings.compare import METRIC_TITLES, Comparison, p_text
from matlens.report.compare_figures import draw_curves, draw_elements, draw_scores, draw_spectra
from matlens.report.figures import drawing, panels, picture
from matlens.report.page import Picture, write_page


def write_comparison(found: Comparison, path: Path, figures: Path | None = None) -> None:
    """Write the page, and each figure as a file too if given a folder for them."""
    with drawing():
        pictures = list(_pictures(found))
    write_page("compare.html", path, pictures, figures, found=found, level=LEVEL, p_text=p_text)


def _pictures(found: Comparison) -> Iterator[Picture]:
    figure, [axes] = panels(size=(7.5, 0.9 + 0.28 * len(found.by_fold)))
    scores = {name: metrics[found.metric] for name, metrics in found.by_fold.items()}
    draw_scores(axes, scores, f"{METRIC_TITLES[found.metric]} for {found.target}", found.tests.worse)
    yield picture(figure, "scores", "Each fold's score, with the mean and spread. Grey models really trail the best.")
    if found.curves:
        figure, [axes] = panels(size=(7.5, 3.6))
        draw_curves(axes, found.curves, {name: name for name in found.curves.scores})
        figure.legend(loc="outside right upper")
        repeats = len(next(iter(found.curves.scores.values())).T)
        caption = f"Each point is the mean over {repeats} random training samples, tested on all the other rows."
        yield picture(figure, "learning-curves", caption)
    if found.chemistry:
        figure, [axes] = panels(size=(7.5, 3.9))
        draw_elements(axes, found.chemistry.element_counts)
        yield picture(figure, "elements", "The number of rows that hold each element.")
    if found.chemistry and found.chemistry.spectra:
        figure, [each, together] = panels(2, size=(4.2, 3.0))
        draw_spectra(each, together, found.chemistry.spectra)
        figure.legend(loc="outside right upper")
        yield picture(figure, "spectra", "The principal components of each encoder's latent code, over all rows.")
