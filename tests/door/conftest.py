import pytest

from edgeface.gallery.enrolling import enroll
from tests.door.parts import OWNER, MjpegCamera


@pytest.fixture
def enrolled(gallery, collins):
    enroll(gallery, OWNER, [collins])
    return gallery


@pytest.fixture
def camera():
    with MjpegCamera() as running:
        yield running
