"""The pages. They show what the API's functions return; their forms send changes to the API."""

from datetime import date
from typing import Any

from flask import Blueprint, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edgeface.gallery import limits, near_misses
from edgeface.store import browsing
from edgeface.store import people as stored
from edgeface.store.reports import CAVEAT
from edgeface.sync.replication import leads
from edgeface.web import api
from edgeface.web.api.paging import Counted
from edgeface.web.operations import parsed
from edgeface.web.previews import previews
from edgeface.web.roles import may, needs
from edgeface.web.site import site

pages = Blueprint("pages", __name__)
_STEPS_SHOWN, _STEPS_SIFTED = 5, 50
_CAME_SHOWN = 100  # The page is fetched again every few seconds, in the daemon's process.
_INBOX_ACTIONS = ("named a visit as", "ignored", "dismissed a stranger")


@pages.app_context_processor
def surroundings() -> dict[str, Any]:
    if not g.get("actor"):
        return {}
    return {
        "device": site.gallery.settings.device,
        "cameras": list(site.cameras),
        "names": lambda: browsing.names(site.db),
    }


@pages.app_template_global()
def name_of(person_id: str | None) -> str | None:
    return stored.name_of(site.db, person_id or None)


def _place() -> dict[str, Any]:
    """Kept from the page of a fault, which must not need the database."""
    return {"is_indexer": site.is_indexer, "leads": leads(site.db), "may_set_up": site.configuration and may("admin")}


pages.context_processor(_place)
previews.context_processor(_place)


def _steps(limit: int, person_id: str | None = None) -> list[api.undoing.ListedStep]:
    return api.undoing.list_steps(api.undoing.StepsQuery(person_id, limit=limit)).items if may("operator") else []


def _is_anyone_enrolled() -> bool:
    return bool(stored.summaries(site.db, 1))


@pages.get("/")
@needs("viewer")
def start() -> ResponseReturnValue:
    return redirect(url_for(".devices" if site.is_indexer else ".today"))


@pages.get("/today")
@needs("viewer")
def today() -> str:
    query = api.visits.VisitsQuery(verdict="stranger", since=date.today(), limit=3)
    return render_template(
        "today.html",
        today=api.today.get_today(),
        most=_CAME_SHOWN,
        date=query.since,
        strangers=api.visits.list_visits(query).items,
        views=api.cameras.list_cameras(),
        enrolled=_is_anyone_enrolled(),
        broker=site.broker() is not None,
    )


@pages.get("/live")
@needs("viewer")
def live() -> str:
    return render_template("live.html", recent=api.visits.list_visits(api.visits.VisitsQuery(limit=6)))


@pages.get("/setup")
@needs("admin")
def setup() -> str:
    from edgeface.web.placing import ROTATIONS

    broker, configuration = api.setup.get_broker(), site.configuration
    assert configuration
    # An attached camera is watched without being listed.
    unlisted = {
        name: view.source.settings
        for name, view in site.cameras.items()
        if configuration.sources or (view.online and view.source.label == "auto")
    }
    listed = unlisted if configuration.sources else configuration.load().cameras or unlisted
    fixed, enrolled = bool(configuration.sources), _is_anyone_enrolled()
    return render_template(
        "setup.html", listed=listed, fixed=fixed, enrolled=enrolled, broker=broker, rotations=ROTATIONS
    )


@pages.get("/visits")
@needs("viewer")
def visits() -> str:
    page = api.visits.list_visits(parsed(request.args, api.visits.VisitsQuery))
    return render_template("visits.html", page=page, seen_cameras=browsing.cameras(site.db))


@pages.get("/visits/<visit_id>")
@needs("viewer")
def visit(visit_id: str) -> str:
    shown = api.visits.get_visit(visit_id)
    near = next((one.resembles for one in site.strangers() if visit_id in one.visits), None)
    return render_template("visit.html", visit=shown, near=near)


@pages.get("/visits/<visit_id>/why")
@needs("viewer")
def why(visit_id: str) -> str:
    """The part of a visit's page that needs the models, and so is fetched after the rest."""
    return render_template("why.html", visit=api.visits.get_visit(visit_id), why=api.visits.explain(visit_id))


@pages.get("/inbox")
@needs("viewer")
def inbox() -> str:
    steps = [step for step in _steps(_STEPS_SIFTED) if step.action in _INBOX_ACTIONS][:_STEPS_SHOWN]
    return render_template("inbox.html", page=api.inbox.list_strangers(parsed(request.args, Counted)), steps=steps)


@pages.get("/people")
@needs("viewer")
def people() -> str:
    return render_template("people.html", page=api.people.list_people(parsed(request.args, api.people.PeopleQuery)))


@pages.get("/onboarding")
@needs("operator")
def onboarding() -> str:
    return render_template("onboarding.html")


@pages.get("/people/<person_id>")
@needs("viewer")
def person(person_id: str) -> str:
    gallery, shown = site.gallery, api.people.get_person(person_id)
    groups = sorted({*limits.group_choices(gallery), *shown.groups})
    return render_template(
        "person.html",
        person=shown,
        advice=shown.weakness and near_misses.ADVICE[shown.weakness],
        labels=stored.labels_in_use(site.db),
        groups={group: limits.doors_naming(gallery, [group]) for group in groups},
        doors=limits.doors_naming(gallery, shown.groups),
        steps=_steps(_STEPS_SHOWN, person_id),
    )


@pages.get("/devices")
@needs("viewer")
def devices() -> str:
    return render_template("devices.html", devices=api.fleet.list_devices(), broker_fault=site.broker_fault)


@pages.get("/sightings")
@needs("viewer")
def sightings() -> str:
    page = api.fleet.list_sightings(parsed(request.args, api.fleet.SightingsQuery))
    seen = sorted({*browsing.names(site.db), *browsing.local_people(site.db).values()})
    return render_template("sightings.html", page=page, seen=seen, seen_devices=browsing.sighting_devices(site.db))


@pages.get("/reports")
@needs("viewer")
def reports() -> str:
    page, ways = api.reports.get_report(parsed(request.args, api.reports.ReportQuery)), api.reports.list_ways()
    inside = api.reports.list_people_in() if any(one.way == "in" for one in ways) else None
    doors = sorted({one.device for one in ways})
    return render_template("reports.html", page=page, ways=ways, inside=inside, doors=doors, caveat=CAVEAT)


@pages.get("/receipts")
@needs("viewer")
def receipts() -> str:
    page = api.fleet.list_receipts(parsed(request.args, api.fleet.ReceiptsQuery))
    return render_template("receipts.html", page=page, broker_fault=site.broker_fault)


@pages.get("/settings")
@needs("viewer")
def settings() -> str:
    if not may("admin"):
        return render_template("settings.html")
    page, accounts = api.account.list_changes(parsed(request.args, Counted)), api.account.list_accounts()
    return render_template("settings.html", page=page, tokens=api.account.list_tokens(), accounts=accounts)
