"""The commands, run as users run them."""

import json
import os
import shutil
import subprocess
import sys

import cv2
import pytest

from edgeface.core.settings import load_settings
from edgeface.gallery.enrolling import enroll
from edgeface.library import Edgeface
from edgeface.models.conversion import runnable
from edgeface.models.files import manifest
from tests.support import ROOT, free_port, wait_for

FIELDS = ["event_type", "id", "visit", "device", "camera", "time", "frame", "box", "name", "person_id", "score"]
FIELDS += ["live", "labels", "external_id"]


@pytest.fixture
def enrolled(gallery, collins):
    enroll(gallery, "Zoë Müller", [collins])


@pytest.fixture
def models_without_embedder(tmp_path):
    (folder := tmp_path / "models").mkdir()
    for model in (manifest().detector, manifest().mesh):
        shutil.copy(original := load_settings().models / model.file, folder)
        shutil.copy(runnable(model, original), folder)
    return {"EDGEFACE_MODELS": folder, "EDGEFACE_DOWNLOAD_MODELS": "false"}


def story(result):
    return [(event["event_type"], event["name"]) for event in result.records]


def test_enrol_list_and_identify(cli, collins, hopper, tmp_path):
    added = cli("enroll", "Zoë Müller", collins, tmp_path / "absent.jpg", "--json")
    found = cli("identify", collins, hopper, "--json", "--annotate", tmp_path / "named")

    assert added.status == 1
    assert added.records[0] == {"file": str(collins), "name": "Zoë Müller", "enrolled": True, "reason": None}
    assert [(one["name"], one["photos"]) for one in cli("people", "--json").records] == [("Zoë Müller", 1)]
    assert [[face["name"] for face in one["faces"]] for one in found.records] == [["Zoë Müller"], [None]]
    assert found.records[0]["faces"][0]["box"] == pytest.approx([177, 71, 272, 176], abs=12)
    assert len(list((tmp_path / "named").iterdir())) == 2


def test_the_tools_entry_is_the_same_command(enrolled, collins):
    command = [sys.executable, ROOT / "tools" / "enroll.py", "Zoë Müller", collins, "--json"]

    assert json.loads(subprocess.check_output(command))["reason"] == "already enrolled"


def test_a_subscriber_gets_exactly_the_events_that_were_printed(cli, enrolled, clip, broker):
    subscriber = broker.subscribe()

    result = cli("run", "--source", clip, "--json", EDGEFACE_BROKER=broker.url, EDGEFACE_DEVICE="front")

    wait_for(lambda: subscriber.payloads("edgeface/front/status") == [b"online", b"offline"])
    assert [json.loads(payload) for payload in subscriber.payloads("edgeface/front/event")] == result.records
    assert story(result) == [("recognized", "Zoë Müller"), ("stranger", None), ("left", "Zoë Müller"), ("left", None)]
    assert list(result.records[0]) == FIELDS


def test_a_dead_broker_and_an_annotated_video_change_no_event(cli, enrolled, clip, tmp_path):
    plain = cli("run", "--source", clip, "--json")
    dead = f"mqtt://door:hunter2@127.0.0.1:{free_port()}"
    other = cli("run", "--source", clip, "--json", "--broker", dead, "--annotate", tmp_path / "named.mp4")

    def fixed(result):
        return [[event[key] for key in ("event_type", "frame", "box", "name", "score")] for event in result.records]

    assert (other.status, fixed(other)) == (0, fixed(plain))
    assert "cannot be reached" in other.err
    assert "hunter2" not in other.err
    assert cv2.VideoCapture(str(tmp_path / "named.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 90


def test_the_texture_profile_names_from_the_same_gallery_and_never_imports_onnxruntime(
    cli, enrolled, clip, models_without_embedder
):
    result = cli(
        "run", "--source", clip, "--json", "--profile", "texture", PYTHONPROFILEIMPORTTIME=1, **models_without_embedder
    )

    assert story(result)[:2] == [("recognized", "Zoë Müller"), ("stranger", None)]
    assert "ai_edge_litert" in result.err
    assert "onnxruntime" not in result.err
    assert "sklearn" not in result.err


def test_without_the_embedder_enroll_names_both_cures_and_demo_shows_texture(
    cli, collins, tmp_path, models_without_embedder
):
    refused = cli("enroll", "Ada", collins, **models_without_embedder)
    demo = cli("demo", "--json", "--annotate", tmp_path / "demo.jpg", **models_without_embedder)

    assert refused.status == 1
    assert f"{tmp_path / 'models'}, or use `--profile texture`" in refused.err
    assert story(demo)[:2] == [("recognized", "Eileen Collins"), ("stranger", None)]
    assert "texture profile" in demo.err
    assert "made up" in demo.err
    assert cv2.imread(str(tmp_path / "demo.jpg")).shape == (480, 640, 3)


def test_a_cut_off_video_ends_its_visits_and_then_says_so(cli, enrolled, clip, tmp_path):
    (tmp_path / "cut.avi").write_bytes(clip.read_bytes()[: clip.stat().st_size // 3])

    result = cli("run", "--source", tmp_path / "cut.avi", "--json")

    assert (result.status, result.err.count("\n"), "cut off" in result.err) == (1, 1, True)
    assert ("left", "Zoë Müller") in story(result)


def test_bad_input_gets_one_line_and_status_1(cli, enrolled, clip, tmp_path, models_without_embedder):
    (tmp_path / "text.mp4").write_text("no video")
    (tmp_path / "models" / manifest().mesh.file).write_bytes(b"damaged")
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "edgeface.db").write_bytes(os.urandom(5000))
    cases = {
        "Check the path": cli("run", "--source", tmp_path / "absent.mp4"),
        "not a video": cli("run", "--source", tmp_path / "text.mp4"),
        "mqtt://HOST": cli("run", "--source", clip, "--broker", "localhost"),
        "is damaged": cli("run", "--source", clip, "--profile", "texture", **models_without_embedder),
        "EDGEFACE_HOME": cli("people", EDGEFACE_HOME=tmp_path / "text.mp4" / "state"),
        "restore a backup": cli("people", EDGEFACE_HOME=tmp_path / "broken"),
        "EDGEFACE_FALSE_NAME_RATE": cli("people", EDGEFACE_FALSE_NAME_RATE="5"),
        "Nobody called": cli("forget", "Ada", "--yes"),
        "--yes": cli("forget", "Zoë Müller"),
    }

    for expected, result in cases.items():
        assert (result.status, result.out, result.err.count("\n"), expected in result.err) == (1, "", 1, True), result


def test_a_wrong_call_gets_status_2(cli):
    assert [cli(*call).status for call in (["enroll", "Ada"], ["identify"], ["people", "--jsno"])] == [2, 2, 2]


def test_the_library_does_the_main_job(collins, hopper, clip, tmp_path):
    with Edgeface(home=tmp_path / "own") as door:
        assert door.enroll("Eileen", collins.read_bytes())[0].enrolled
        door.rename("Eileen", "Eileen Collins")

        assert [door.identify(photo)[0].name for photo in (str(collins), hopper)] == ["Eileen Collins", None]
        assert [event.event_type for event in door.watch(clip)] == ["recognized", "stranger", "left", "left"]
        door.forget("Eileen Collins")
        assert door.people() == []
