import io

from matplotlib.image import imread

from matlens.report.figures import drawing, for_paper, panels


def test_a_note_beside_the_axes_is_not_cut_off():
    with drawing():
        figure, (ax,) = panels(size=(4.4, 1))
        ax.text(1.02, 0.5, "1,204, only dilutes", transform=ax.transAxes, fontsize=7.5)
        pixels = imread(io.BytesIO(for_paper(figure, "effects", "", {}).png))
    assert (pixels[:, -5:] == 1).all() and (pixels[:, -30:] < 1).any()
