import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edgeface.vision import windows
from edgeface.vision.geometry import Square
from edgeface.vision.motion import Motion

sizes = st.sampled_from([(640, 480), (1920, 1080), (720, 1280), (320, 240), (3000, 200)])
shares = st.floats(0, 0.999)


def holds(window, x, y):
    x1, y1, x2, y2 = window.box
    return x1 - 1 <= x <= x2 + 1 and y1 - 1 <= y <= y2 + 1


def motion_at(size, spots):
    cell_size = max(size) / 80
    cells = np.zeros((int(size[1] / cell_size), int(size[0] / cell_size)), np.uint8)
    for across, down in spots:
        cells[int(down * cells.shape[0]), int(across * cells.shape[1])] = 255
    return Motion(cells, cell_size, True)


@given(
    sizes, st.lists(st.lists(st.tuples(shares, shares), min_size=1, max_size=3), min_size=1, max_size=4), st.booleans()
)
def test_the_first_window_holds_all_that_moved(size, frames, in_company):
    chooser = windows.MotionWindows()
    for step, spots in enumerate(frames):
        motion = motion_at(size, spots)
        window = chooser.round(motion, size, step * 0.2, True, in_company)[0]

        for row, column in np.argwhere(motion.cells):
            assert all(holds(window, *(motion.cell_size * (np.array([column, row]) + edge))) for edge in (0, 1))


@given(sizes, st.lists(st.tuples(shares, shares), min_size=1, max_size=4))
def test_the_window_round_far_faces_holds_them_and_cuts_none(size, places):
    faces = [Square(across * size[0], down * size[1], 40) for across, down in places]

    window = windows.round_faces(faces, size)

    assert all(holds(window, face.x, face.y) and not window.cuts(face, size) for face in faces)


def test_a_little_motion_costs_a_quarter_of_the_whole_square():
    (window,) = windows.MotionWindows().round(motion_at((800, 600), [(0.5, 0.5)]), (800, 600), 0, True, False)

    assert window.shares == (0.5, 0.5)
