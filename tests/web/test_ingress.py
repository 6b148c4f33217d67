"""The console as a Home Assistant app, behind a stand-in Supervisor on loopback."""

import json
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests
import yaml
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from playwright.sync_api import expect

from edgeface.cli import container
from edgeface.core.errors import SettingsError
from edgeface.core.settings import CameraSettings, Settings, load_settings
from edgeface.store import people
from edgeface.store.database import Database
from edgeface.web.server import Console
from tests.support import ROOT, free_port
from tools.door.supervisor import USER, Supervisor
from tools.web.rig import PASSWORD

SUPERVISOR = "127.0.0.2"
HEADERS = USER | {"X-Ingress-Path": "/api/hassio_ingress/abc"}


@contextmanager
def behind_ingress(gallery, users=("ada",)):
    settings = replace(gallery.settings, web_port=free_port(), web_ingress=SUPERVISOR, web_ingress_users=users)
    with Console(settings), Supervisor(("127.0.0.1", settings.web_port), SUPERVISOR) as supervisor:
        yield supervisor


def test_the_panel_shows_the_console_with_no_password_and_takes_a_streamed_upload(gallery, page, collins):
    with behind_ingress(gallery) as supervisor:
        photo = {"file": ("a.png", collins.read_bytes())}
        answer = requests.post(f"{supervisor.url}/api/v1/people", {"name": "Eileen"}, files=photo)
        assert answer.ok, answer.text

        page.goto(supervisor.panel)
        (frame := page.frame_locator("iframe")).get_by_role("navigation", name="Main").get_by_text("People").click()

        expect(frame.get_by_text("Eileen").first).to_be_visible()


def test_with_no_user_listed_nobody_is_let_in_and_the_panel_says_what_to_add(gallery, page):
    with behind_ingress(gallery, users=()) as supervisor:
        paths = "/", "/login", "/api/v1/people", "/static/page.js", "/static/console.css"
        assert [requests.get(supervisor.url + path).status_code for path in paths] == [403, 403, 403, 403, 200]
        assert requests.post(f"{supervisor.url}/api/v1/people", bytes(2**23)).status_code == 403  # Not cut off

        page.goto(supervisor.panel)

        expect(page.frame_locator("iframe").get_by_text("add “ada” to “Console users”")).to_be_visible()


def test_no_spelling_of_the_user_headers_lets_an_unlisted_user_pass_for_a_listed_one(gallery):
    spellings = str, str.lower, str.upper, lambda name: name.replace("-", "_")
    with behind_ingress(gallery, users=("ada", USER["X-Remote-User-Id"])) as supervisor:
        supervisor.user = {"X-Remote-User-Id": "b" * 32, "X-Remote-User-Name": "ben"}
        for name, value in USER.items():
            answers = [requests.get(f"{supervisor.url}/api/v1/people", headers={one(name): value}) for one in spellings]

            assert [answer.status_code for answer in answers] == [403, 400, 400, 400]


@pytest.mark.parametrize(
    ("user", "status", "words"),
    [
        ({"X-Remote-User-Id": "abc"}, 200, ""),
        ({"X-Remote-User-Id": "def"}, 403, "add “def”"),
        ({"X-Remote-User-Id": "def", "X-Remote-User-Name": "zoë".encode().decode("latin-1")}, 200, ""),
        ({}, 403, "did not say who you are"),
    ],
)
def test_a_user_is_listed_by_name_or_else_by_id(app_with, user, status, words):
    client = app_with(web_ingress=SUPERVISOR, web_ingress_users=("abc", " Zoë", "")).test_client()

    answer = client.get("/api/v1/people", headers=user, environ_base={"REMOTE_ADDR": SUPERVISOR})

    assert (answer.status_code, words in answer.text) == (status, True)


def test_from_any_other_address_neither_the_headers_nor_a_login_grant_anything(app_with, key):
    client = app_with(web_ingress=SUPERVISOR).test_client()
    claims = HEADERS | key | {"X-Forwarded-For": SUPERVISOR, "X-Real-IP": SUPERVISOR}

    assert client.post("/login", data={"password": PASSWORD}).status_code == 403
    assert [client.get(path, headers=claims).status_code for path in ("/", "/api/v1/people")] == [403, 403]


def test_without_the_setting_the_supervisors_own_headers_grant_nothing(app):
    answer = app.test_client().get("/api/v1/people", headers=HEADERS, environ_base={"REMOTE_ADDR": SUPERVISOR})

    assert (answer.status_code, answer.headers["X-Frame-Options"]) == (401, "DENY")


def test_only_listed_users_and_the_panels_own_pages_pass(app_with):
    client = app_with(web_ingress=SUPERVISOR, web_ingress_users=("Ada",)).test_client()
    client.environ_base["REMOTE_ADDR"] = SUPERVISOR

    def status(method, **headers):
        return client.open("/api/v1/people", method=method, headers=HEADERS | headers).status_code

    assert [status("GET", **{"X-Remote-User-Name": name}) for name in ("ada", "ben", "")] == [200, 403, 403]
    assert status("POST", Origin="http://other.example") == 403


@pytest.fixture(params=["socket", "token"])
def started(request, home, tmp_path, monkeypatch):
    """started(options, mqtt) gives the settings that the app would run with, under a new and an old Supervisor."""
    monkeypatch.chdir(tmp_path)  # A socket's whole path could be too long.
    (credentials := tmp_path / "secrets").mkdir()
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(credentials))

    def start(options, mqtt=None):
        (path := Path("api.sock")).unlink(missing_ok=True)
        with Supervisor(("127.0.0.1", 9), SUPERVISOR, mqtt=mqtt, api_socket=path) as supervisor:
            way = (
                {"SUPERVISOR_SOCKET": str(path)}
                if request.param == "socket"
                else {"SUPERVISOR_TOKEN": supervisor.token}
            )
            service = container.ask_for_broker(way, supervisor.api)
        container.prepare_state(home)
        container.prepare_app(home, credentials, json.dumps(options).encode(), service)
        return load_settings()

    return start


def test_the_app_takes_its_broker_from_the_supervisor_and_its_cameras_from_its_options(started, capsys):
    camera = {"name": "porch", "source": "rtsp://127.0.0.1/a", "password": 'p"ß w', "rotation": "90", "liveness": False}
    mqtt = {"host": "127.0.0.1", "port": "1884", "ssl": False, "username": "addons", "password": "s", "protocol": "3"}

    first = started({"cameras": [camera], "console_users": ["ada"], "snapshots": True, "false_name_rate": 1e-5}, mqtt)
    second = started({"cameras": [], "console_users": []})

    porch = first.cameras["porch"]
    assert (porch.source, porch.password, porch.rotation, porch.liveness) == (camera["source"], 'p"ß w', 90, False)
    assert (first.broker, first.broker_user, first.broker_password) == ("mqtt://127.0.0.1:1884", "addons", "s")
    assert (first.device, first.snapshots, first.false_name_rate, first.web_ingress_users) == (
        "home",
        True,
        1e-5,
        ("ada",),
    )
    assert (second.cameras, second.broker, second.snapshots, second.web_ingress_users) == ({}, None, False, ())
    said = capsys.readouterr().err
    assert (said.count("Start the Mosquitto app"), said.count("Nobody may open the console")) == (1, 1)


def test_the_app_repairs_a_damaged_database_as_it_starts_and_logs_no_name(home, capsys):
    container.repair_if_damaged(home)
    shutil.copytree(ROOT / "tests/formats/fleet-10/door", home)
    container.repair_if_damaged(home)
    assert not capsys.readouterr().err
    os.truncate(home / "edgeface.db", 20_000)

    container.repair_if_damaged(home)

    said = capsys.readouterr().err
    assert ("Repaired the database" in said, "Eileen" in said) == (True, False)
    with Database(home) as db:
        assert [(one.name, one.photos) for one in people.summaries(db)] == [("Eileen Collins", 1)]


def test_every_option_is_a_setting_and_is_explained_on_the_options_page():
    schema = yaml.safe_load((ROOT / "config.yaml").read_text())["schema"]
    words = yaml.safe_load((ROOT / "translations/en.yaml").read_text())["configuration"]

    assert schema.keys() == words.keys() <= {"console_users", *Settings.__struct_fields__}
    assert (
        schema["cameras"][0].keys() == words["cameras"]["fields"].keys() <= {"name", *CameraSettings.__struct_fields__}
    )
    assert words["console_users"]["name"] == "Console users"  # As the refusal calls it


@pytest.mark.parametrize("names", [["a", "a"], ["../a"]])
def test_a_camera_needs_a_plain_name_of_its_own(started, names):
    with pytest.raises(SettingsError, match="options"):
        started({"cameras": [{"name": name, "source": "usb"} for name in names]})


_KEYS = st.sampled_from(["cameras", "name", "source", "device", "console_users", "../x"])
_JSON = st.recursive(st.text("a/", max_size=2) | st.none(), lambda one: st.lists(one) | st.dictionaries(_KEYS, one))


@given(st.binary() | _JSON.map(lambda value: json.dumps(value).encode()))
def test_any_options_give_plain_file_names_or_one_line(options):
    try:
        values, _ = container._read_options(options)
    except SettingsError as error:
        assert "\n" not in str(error)
    else:
        assert not [key for key in values if "/" in key]
