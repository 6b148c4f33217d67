import os
import resource
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, closing

import psutil
import pyarrow.parquet as pq
import pytest
from distributed import Client
from filelock import FileLock

from edgeface.core.errors import EdgefaceError
from edgeface.descriptors import registry
from edgeface.search import encoding, folder, indexing, names
from edgeface.search.cluster import Cluster
from edgeface.search.indexing import Tally, update_index
from edgeface.search.pictures import read_picture
from edgeface.search.searching import Searcher
from tests.support import wait_for


def stored(index):
    """Every vector in the Parquet files, by hash and encoder; none may be there twice."""
    vectors = {}
    for part in (index / "vectors").iterdir():
        for row in pq.read_table(part).to_pylist():
            digest = row.pop("sha256")
            assert not vectors.keys() & {(digest, encoder) for encoder in row}
            vectors |= {(digest, encoder): vector for encoder, vector in row.items()}
    return vectors


def nearest(index, query, name=None):
    return Searcher(index, name).search(query, 1)[0]


@pytest.fixture
def index(tmp_path):
    return tmp_path / "index"


@pytest.fixture
def large_archive(faces, tmp_path):
    (tmp_path / "many").mkdir()
    for number, face in enumerate(faces[:600]):
        (tmp_path / "many" / f"{number:03}.jpg").symlink_to(face)
    return tmp_path / "many"


def test_the_default_index_finds_a_photo_by_the_fusion_and_each_of_the_thirteen(update, archive, index):
    assert update() == Tally(files=12, indexed=12)
    for name in names.DEFAULT:
        match = nearest(index, archive / "07.jpg", name)
        assert match.file == archive / "07.jpg"
        assert match.score < 0.05 if name == "fusion" else match.score == 0


@pytest.mark.parametrize("name", ["hashing_cedd", "lbp"])
def test_an_index_of_one_descriptor_is_searched_by_it(name, update, archive, index):
    update(name)
    query, other = (read_picture(archive / file) for file in ("00.jpg", "01.jpg"))
    descriptor = registry.load("cedd" if name == "hashing_cedd" else name)

    scores = {match.file.name: match.score for match in Searcher(index).search(archive / "00.jpg", 12)}

    assert scores["01.jpg"] == descriptor.distance(descriptor.describe(query), descriptor.describe(other)[None])
    with pytest.raises(EdgefaceError, match=r"no phog vectors.*--descriptor phog"):
        Searcher(index, "phog")


def test_a_repeated_file_is_stored_once_and_named_as_a_copy(update, archive, index):
    shutil.copy(archive / "03.jpg", archive / "again.jpg")

    assert update("cedd") == Tally(files=13, indexed=12, repeated=1)
    assert len(stored(index)) == 12
    assert nearest(index, archive / "03.jpg").copies == [archive / "again.jpg"]


def test_a_second_run_does_only_what_changed(update, archive, index, faces, tmp_path):
    update("cedd")
    assert update() == Tally(files=12)
    (archive / "00.jpg").unlink()
    (archive / "01.jpg").rename(archive / "renamed.jpg")
    shutil.copy(faces[20], archive / "02.jpg")
    shutil.copy(faces[21], archive / "new.jpg")

    assert update() == Tally(files=12, indexed=2, repeated=1, removed=2)
    update("cedd", index=tmp_path / "afresh")
    assert stored(index) == stored(tmp_path / "afresh")
    assert nearest(index, archive / "renamed.jpg").file == archive / "renamed.jpg"


def test_adding_a_descriptor_leaves_the_others_vectors_alone(update, index):
    update("cedd")
    before = set((index / "vectors").iterdir())

    update("phog")

    assert before < set((index / "vectors").iterdir())
    assert sorted(encoder for _, encoder in stored(index)) == ["cedd/1"] * 12 + ["phog/1"] * 12


def test_vectors_of_an_older_encoder_are_refused_then_replaced(update, archive, index, monkeypatch):
    update("cedd", "phog")
    monkeypatch.setitem(encoding._VERSIONS, "cedd", 2)
    with pytest.raises(EdgefaceError, match="encoded by cedd/1"):
        Searcher(index, "cedd")

    update()

    assert {encoder for _, encoder in stored(index)} == {"cedd/2", "phog/1"}
    assert nearest(index, archive / "05.jpg", "cedd").score == 0


def test_a_worker_with_another_encoder_refuses_the_batch():
    with pytest.raises(EdgefaceError, match="same edgeface"):
        encoding.encode(encoding.Batch({"cedd": "cedd/0"}, {}))


def test_unreadable_files_are_listed_with_reasons_and_the_rest_go_on(update, archive, index, notes):
    for name in ("notes.jpg", "notes again.jpg"):
        (archive / name).write_text("not a photo")
    (archive / "cut.jpg").write_bytes((archive / "00.jpg").read_bytes()[:900])
    (archive / "dot.pgm").write_bytes(b"P5 2 2 255 abcd")
    (archive / "film.mp4").write_bytes(bytes(folder.LARGE_BYTES + 1))

    assert update("cedd") == Tally(files=17, indexed=12, unreadable=5)
    assert "not a picture" in notes.reasons["notes again.jpg"]
    assert "not a picture" in notes.reasons["film.mp4"]
    assert "damaged" in notes.reasons["cut.jpg"]
    assert "under 16 pixels" in notes.reasons["dot.pgm"]
    assert notes.steps[-1] == (17, 17)
    assert len(Searcher(index)) == 12


def test_a_file_that_kills_workers_is_singled_out(archive, index, notes, scheduler):
    poison = (archive / "04.jpg").read_bytes()

    class Crashing(Cluster):
        def next_finished(self, seconds):
            finished = super().next_finished(seconds)
            return (finished[0], None) if finished and poison in finished[0].contents.values() else finished

    tally = update_index(archive, index, ["cedd"], Crashing(scheduler), notes, threading.Event())

    assert tally == Tally(files=12, indexed=11, unreadable=1)
    assert "crashed" in notes.reasons["04.jpg"]


def test_a_file_that_exhausts_a_workers_memory_is_singled_out(update, archive, notes, monkeypatch):
    huge = (archive / "04.jpg").read_bytes()

    def read_unless_huge(content):
        if content == huge:
            raise MemoryError
        return read_picture(content)

    monkeypatch.setattr(encoding, "read_picture", read_unless_huge)

    assert update("cedd") == Tally(files=12, indexed=11, unreadable=1)
    assert list(notes.reasons) == ["04.jpg"]


@pytest.mark.parametrize("lacking", ["scheduler", "worker"])
def test_a_cluster_without_edgeface_is_named_as_the_fault_and_no_photo_is(lacking, update, notes, tmp_path):
    address_file, on_loopback = tmp_path / "scheduler.json", ["--host", "127.0.0.1", "--no-dashboard"]
    options = [*on_loopback, "--dashboard-address", "127.0.0.1:0", "--scheduler-file", address_file]
    with ExitStack() as running:
        for role, own in {"scheduler": ["--port", "0"], "worker": ["--no-nanny", "--nthreads", "1"]}.items():
            hide = "import sys; sys.modules['edgeface'] = None; " * (role == lacking)
            command = [sys.executable, "-c", f"{hide}from distributed.cli.dask_{role} import main; main()"]
            process = running.enter_context(subprocess.Popen([*command, *options, *own], stderr=subprocess.DEVNULL))
            running.callback(process.kill)
        with Client(scheduler_file=address_file, timeout=120) as client:
            client.wait_for_workers(1, 120)
            address = client.scheduler.address

        with pytest.raises(EdgefaceError, match="the same edgeface"):
            update("cedd", address=address)

    assert notes.reasons == {}


def test_a_local_run_ends_on_a_machine_with_little_memory(archive, index):
    command = [
        sys.executable,
        "-m",
        "edgeface",
        "index",
        archive,
        "--out",
        index,
        "--descriptor",
        "ssv",
        "--workers",
        "1",
    ]

    # Dask takes this limit for the machine's memory, and Linux does not enforce it.
    subprocess.run(
        command, check=True, timeout=120, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_RSS, (10**8,) * 2)
    )

    assert len(Searcher(index)) == 12


def test_a_disk_unmounted_under_a_watcher_leaves_the_index_whole(update, archive, index, notes, tmp_path):
    def unmount(tally):
        archive.rename(tmp_path / "unmounted")
        archive.symlink_to(empty)

    with tempfile.TemporaryDirectory(dir="/dev/shm") as empty:  # On another device, as a mount point is
        notes.caught_up = unmount
        with pytest.raises(EdgefaceError, match="mounted"):
            update("cedd", watch=True)

    assert len(Searcher(index)) == 12


def test_odd_names_and_an_index_inside_the_archive_do_no_harm(update, archive):
    odd = (archive / "06.jpg").rename(archive / os.fsdecode(b"caf\xe9 '%\n.jpg"))
    update("cedd", index=archive / "index")

    assert update(index=archive / "index") == Tally(files=12)
    assert nearest(archive / "index", odd).file == odd


def test_a_moved_archive_keeps_its_index_but_another_archive_is_refused(update, archive, index, tmp_path):
    update("cedd")
    shutil.copytree(archive, tmp_path / "moved")
    with pytest.raises(EdgefaceError, match="is the index of"):
        update(folder=tmp_path / "moved")
    shutil.rmtree(archive)

    assert update(folder=tmp_path / "moved").indexed == 0
    assert nearest(index, tmp_path / "moved" / "00.jpg").file == tmp_path / "moved" / "00.jpg"


def test_a_folder_that_looks_empty_leaves_the_index_whole(update, archive, index):
    update("cedd")
    shutil.rmtree(archive)
    archive.mkdir()

    with pytest.raises(EdgefaceError, match="no photos"):
        update()
    assert len(Searcher(index)) == 12


def test_the_output_must_be_an_index_of_this_format_that_nobody_is_writing(update, archive, index):
    with pytest.raises(EdgefaceError, match="holds other files"):
        update(index=archive)
    update("cedd")
    with FileLock(index / "lock"), pytest.raises(EdgefaceError, match="Another"):
        update()
    with closing(sqlite3.connect(index / "catalogue.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    for use in (update, lambda: Searcher(index)):
        with pytest.raises(EdgefaceError, match="format 99"):
            use()


def test_a_damaged_part_is_named_and_made_again_once_deleted(update, index):
    update("cedd")
    before, part = stored(index), min((index / "vectors").iterdir())
    part.write_bytes(part.read_bytes()[:-20])
    with pytest.raises(EdgefaceError, match=part.name):
        Searcher(index)
    part.unlink()

    update()

    assert stored(index) == before


def test_small_parts_are_merged(update, archive, index, faces):
    for face in faces[20:40]:
        shutil.copy(face, archive)
        update("cedd")

    assert len(list((index / "vectors").iterdir())) < 10
    assert len(stored(index)) == 32


def test_watching_puts_a_new_file_ahead_of_the_backlog(large_archive, index, notes, scheduler, faces, monkeypatch):
    monkeypatch.setattr(indexing, "BATCH_FILES", 8)
    monkeypatch.setattr(indexing, "_POLL_SECONDS", 0.01)
    monkeypatch.setattr(indexing, "_SCAN_REST", 0)
    stop, sizes = threading.Event(), []

    def add_one_then_look_for_it(done, total):
        if not (large_archive / "z.jpg").exists():
            shutil.copy(faces[650], large_archive / "z.jpg")
        elif any((index / "vectors").iterdir()) and nearest(index, faces[650]).file.name == "z.jpg":
            sizes.append(len(Searcher(index)))
            stop.set()

    notes.progress, notes.caught_up = add_one_then_look_for_it, lambda tally: stop.set()
    update_index(large_archive, index, ["phog"], Cluster(scheduler), notes, stop, watch=True)

    assert sizes[0] < 100


def test_a_local_run_listens_on_loopback_and_resumes_after_a_kill(update, large_archive, index, faces, tmp_path):
    command = ["index", large_archive, "--out", index, "--descriptor", "ssv", "--workers", "1"]
    with psutil.Popen([sys.executable, "-m", "edgeface", *command], stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: any(index.glob("vectors/0*.parquet")), 120)
            children = process.children(recursive=True)
            addresses = {link.laddr.ip for one in (process, *children) for link in one.net_connections()}
        finally:
            process.kill()
    wait_for(lambda: not any(child.is_running() and child.status() != "zombie" for child in children))

    resumed = update(folder=large_archive)

    assert addresses == {"127.0.0.1"}
    assert 0 < resumed.indexed < 600
    assert len(stored(index)) == len(Searcher(index)) == 600


def test_a_cluster_that_loses_a_worker_gives_the_index_of_a_local_run(
    update, large_archive, index, notes, start_cluster, tmp_path
):
    update(folder=large_archive, address=None)
    with closing(start_cluster(n_workers=2)) as cluster:
        victims = [psutil.Process(cluster.workers[0].pid)]
        notes.progress = lambda done, total: done > 100 and victims and victims.pop().kill()

        update(folder=large_archive, index=tmp_path / "remote", address=cluster.scheduler_address)

    assert not victims
    assert len(stored(index)) == 600 * len(names.DEFAULT)
    assert stored(tmp_path / "remote") == stored(index)
