import logging
import shutil
import threading
from contextlib import closing

import pytest
from distributed import LocalCluster

from edgeface.search.cluster import Cluster
from edgeface.search.indexing import update_index


class Notes:
    def __init__(self):
        self.reasons, self.steps = {}, []

    def progress(self, done, total):
        self.steps.append((done, total))

    def unreadable(self, file, reason):
        self.reasons[file.name] = reason

    def caught_up(self, tally):
        self.tally = tally


@pytest.fixture(scope="session")
def faces(data):
    """Far apart in the listing, so that no two are the same photo."""
    return sorted((data / "utkface").iterdir())[::11]


@pytest.fixture
def archive(faces, tmp_path):
    (tmp_path / "photos").mkdir()
    for number, face in enumerate(faces[:12]):
        shutil.copy(face, tmp_path / "photos" / f"{number:02}.jpg")
    return tmp_path / "photos"


@pytest.fixture(scope="session")
def start_cluster():
    def start(**options):
        return LocalCluster(
            host="127.0.0.1",
            protocol="tcp",
            threads_per_worker=1,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
            **options,
        )

    return start


@pytest.fixture(scope="module")
def scheduler(start_cluster):
    """A real scheduler whose worker is a thread here, which spares each test the start of a process."""
    with closing(start_cluster(n_workers=1, processes=False, memory_limit=0)) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def notes():
    return Notes()


@pytest.fixture
def update(scheduler, notes, archive, tmp_path):
    def run(*encoders, folder=archive, index=tmp_path / "index", stop=None, watch=False, address=scheduler):
        return update_index(folder, index, encoders, Cluster(address), notes, stop or threading.Event(), watch)

    return run
