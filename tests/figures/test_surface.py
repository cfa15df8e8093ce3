"""The quick way to pixels gives the picture that matplotlib itself draws."""

import io

import numpy as np
import pytest
from PIL import Image, ImageChops, ImageFilter

from xaireport.figures import surface
from xaireport.figures.canvas import DPI, canvas, png_with_texts, to_png
from xaireport.figures.labels import level_ticks, row_labels
from xaireport.figures.style import in_style


def chart(levels):
    with in_style():
        figure, (left, right) = canvas(2.6, 2, left=1, bottom=0.9)
        left.plot(np.arange(levels), np.arange(levels) ** 2)
        level_ticks(left, [f"Région {n}" for n in range(levels)])
        left.set(title="Means", xlabel="region", ylabel="claims")
        left.grid(axis="y")
        right.barh([0, 1], [2, -3], color="navy")
        right.text(0.2, 0, "inside", color="white", alpha=0.8, rotation=-20)
        row_labels(right, ["first", "second"])
    return figure


@pytest.mark.parametrize("levels", [3, 8, 20])
def test_all_ink_lies_within_a_pixel_of_matplotlibs_own(levels):
    chart(levels).savefig(stream := io.BytesIO(), dpi=DPI)
    ours, theirs = (Image.open(each).convert("L") for each in (io.BytesIO(to_png(chart(levels))), stream))
    assert ours.size == theirs.size
    for one, other in ((ours, theirs), (theirs, ours)):
        unmatched = ImageChops.subtract(other.filter(ImageFilter.MinFilter(3)), one)
        assert unmatched.getextrema()[1] < 100
    assert np.mean(ours) == pytest.approx(np.mean(theirs), abs=0.5)


def test_a_picture_does_not_depend_on_what_was_drawn_before():
    surface._stamp.cache_clear()
    first, texts = png_with_texts(chart(3))
    surface._stamp.cache_clear()
    to_png(chart(8))
    assert to_png(chart(3)) == first
    assert {"Région 2", "second", "claims"} <= texts


def test_the_paper_and_a_fill_keep_their_colours_among_many_pale_ones():
    with in_style():
        figure, (panel,) = canvas(2)
        panel.plot(np.random.default_rng(0).random((2, 80)).T, color="#f3f3f3", linewidth=0.5)
        panel.axvspan(30, 50, color="#0b5d9e", zorder=5)
    picture = Image.open(io.BytesIO(to_png(figure))).convert("RGB")
    assert picture.getpixel((0, 0)) == (255, 255, 255)
    assert picture.getpixel((picture.width // 2 + 50, picture.height // 2)) == (0x0B, 0x5D, 0x9E)


@pytest.mark.parametrize("place", [(-0.5, 0.5), (1.1, 0.5), (0.5, -0.3), (0.5, 1.1), "astride"])
def test_the_paper_grows_for_a_text_that_leaves_no_ink_at_the_edge(place):
    with in_style():
        figure, _ = canvas(1, width=2)
        if place == "astride":
            figure.text(0, 0.5, "not    over", ha="center")
        else:
            figure.text(*place, "not")
    width, height = Image.open(io.BytesIO(to_png(figure))).size
    assert width > 2 * DPI + 20 or height > DPI + 20
