"""The three calls of CompreFace's API that Double Take uses."""

import math
from typing import Annotated

from msgspec import Meta, Struct
from werkzeug.datastructures import FileStorage
from werkzeug.exceptions import BadRequest

from edgeface.gallery import care
from edgeface.gallery.worker import Attachment
from edgeface.store import people as stored
from edgeface.web import jobs
from edgeface.web.api import people
from edgeface.web.jobs import IdentifiedFace
from edgeface.web.operations import operation
from edgeface.web.roles import may
from edgeface.web.site import acting, run_job, site

_LEAST_SIMILARITY = 0.7  # Safely over Double Take's default bar of 0.6
_SURPLUS_SCALE = 4


class NoFace(BadRequest):
    description = "No face is found in the given image"
    compreface_code = 28


class Recognizing(Struct):
    limit: Annotated[int, Meta(ge=0, le=10_000)] = 0  # The largest faces only; 0 is all.
    det_prob_threshold: Annotated[float, Meta(ge=0, le=1)] = 0


class SubjectQuery(Struct):
    subject: people.Name


class Box(Struct):
    probability: float
    x_min: int
    y_min: int
    x_max: int
    y_max: int


class Subject(Struct):
    subject: str
    similarity: float


class Result(Struct):
    box: Box
    subjects: list[Subject]


class Recognized(Struct):
    result: list[Result]


class Added(Struct):
    image_id: str
    subject: str


class Deleted(Struct):
    deleted: int


def similarity(surplus: float) -> float:
    """Map an accepted score's surplus over the threshold to 0.7 to 1. It keeps the order, and is no probability."""
    return round(_LEAST_SIMILARITY + (1 - _LEAST_SIMILARITY) * math.tanh(max(surplus, 0) / _SURPLUS_SCALE), 5)


def _subjects(face: IdentifiedFace) -> list[Subject]:
    return [Subject(face.name, similarity(face.score - face.threshold))] if face.name and face.score else []


@operation("POST", "/recognition/recognize", "viewer")
def recognize(query: Recognizing, file: FileStorage) -> Recognized:
    """Name a photo's faces. A stranger has no subjects, and no face is status 400 with code 28.

    Someone labelled `ignore` is left out, as Double Take would store and announce them.
    """
    found = run_job(jobs.recognize, Attachment(file.stream), False)
    faces = [face for face in found if face.face_probability >= query.det_prob_threshold]
    if not (faces := faces[: query.limit or None]):
        raise NoFace
    return Recognized([Result(Box(face.face_probability, *face.box), _subjects(face)) for face in faces])


@operation("POST", "/recognition/faces", "operator", 201)
def add_face(query: SubjectQuery, file: FileStorage) -> Added:
    """Enrol one photo."""
    (outcome,) = people.enroll(people.Enrolling(name=query.subject), [file])
    if outcome.code == "no_face":
        raise NoFace
    file.seek(0)
    image_id, person = stored.face_id(file.read()), stored.by_name(site.db, query.subject)
    if not person or stored.face_kinds(site.db, person.id).get(image_id) != "photo":
        raise BadRequest(f"Not enrolled: {outcome.reason}.")
    return Added(image_id, person.name)


@operation("DELETE", "/recognition/faces", "operator")
def delete_faces(query: SubjectQuery) -> Deleted:
    """Remove one person's photos. An administrator erases them for good; an operator's call can be undone.

    Unlike CompreFace, it never deletes everyone's for want of a subject.
    It does not forget them: Double Take calls this to retrain, or to drop one photo, and then sends the rest again.
    """
    person = stored.by_name(site.db, query.subject)
    remove = care.erase_all_photos if may("admin") else care.remove_all_photos
    return Deleted(remove(acting(), person) if person else 0)
