import contextlib
import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from edgeface.cameras import photos
from edgeface.cameras.photos import find_photos, read_photo
from edgeface.core.errors import PhotoError


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("orientation", [3, 5, 6, 8])
def test_a_phone_photo_comes_out_upright(data, orientation):
    upright, turned = (read_photo(data / "formats" / f"Portrait_{n}.jpg").bgr for n in (1, orientation))

    assert np.abs(upright.astype(int) - turned).mean() < 5


def test_colours_come_out_as_bgr():
    assert read_photo(saved(Image.new("RGB", (1, 1), (200, 100, 0)), "PNG")).bgr.tolist() == [[[0, 100, 200]]]


def test_a_large_photo_is_shrunk_and_says_by_how_much():
    photo = read_photo(saved(Image.new("RGB", (4000, 3000)), "JPEG"), enough_side=900)

    assert (photo.bgr.shape, photo.scale) == ((750, 1000, 3), 4)


def test_a_picture_over_the_pixel_limit_is_refused_from_its_header():
    png = bytearray(saved(Image.new("L", (1, 1)), "PNG"))
    png[16:24] = struct.pack(">II", 40_000, 40_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))

    with pytest.raises(PhotoError, match="40000x40000 is over the limit"):
        read_photo(bytes(png))


def test_a_file_over_the_size_limit_is_refused_unread(tmp_path):
    with (path := tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(photos.MAX_BYTES + 1)

    with pytest.raises(PhotoError, match="over the limit"):
        read_photo(path)


@given(
    st.sampled_from(["JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP", "PPM"]), st.integers(0, 300), st.binary(max_size=2)
)
def test_a_damaged_file_gives_a_picture_or_a_photo_error(kind, place, junk):
    data = saved(Image.linear_gradient("L").resize((24, 24)), kind)

    with contextlib.suppress(PhotoError):
        assert read_photo(data[:place] + junk + data[place + 2 :]).bgr.shape[2] == 3


def test_litter_beside_photos_is_passed_over(tmp_path):
    for name in ("b.JPG", "a", ".DS_Store", "Thumbs.db", "._b.JPG", "desktop.ini", "@eaDir/b.jpg", "sub/c.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()

    assert [path.name for path in find_photos([tmp_path])] == ["a", "b.JPG", "c.png"]


def test_heic_keeps_its_colours(tmp_path):
    Image.new("RGB", (64, 48), (200, 100, 0)).save(path := tmp_path / "orange.heic")

    assert read_photo(path).bgr[0, 0].tolist() == pytest.approx([0, 100, 200], abs=5)
