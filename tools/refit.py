"""Refit what ships in models/, then report its figures: `python -m tools.refit PEOPLE SINGLES`."""

import tempfile
from pathlib import Path
from typing import get_args

import click
import cv2
import numpy as np
from onnx import TensorProto
from onnx.helper import make_tensor_value_info
from scipy.linalg import eigh

from edgeface.core.settings import Profile, load_settings
from edgeface.core.vectors import LIGHT_DIMENSIONS, unit
from edgeface.descriptors.pca import Pca
from edgeface.matching.fitting import within_person_covariance
from edgeface.models.dlib_to_onnx import convert
from edgeface.models.embedders import dlib_embedder
from edgeface.models.files import SHIPPED, manifest, obtain
from edgeface.models.fitted import EMBEDDER_RANGES, TEXTURE_BASIS, save_arrays
from edgeface.models.quantising import measured_values
from edgeface.models.runtimes import OnnxNetwork
from edgeface.recognition.calibration import (
    FIT,
    Embedded,
    Measured,
    fit_profile,
    labelled_photos,
    night_shifts,
    part_of,
    subjects,
)
from edgeface.recognition.engine import Networks, load_texture_basis, save_calibration
from edgeface.vision.encoding import chip_for
from edgeface.vision.texture import SIDE, block_features, reduce_blocks, shading
from tools.accuracy import report
from tools.corpus import DLIB_OUTPUTS, Corpus, load_corpus, part_of_single

_BLOCK_COMPONENTS, _TEXTURE_DIMENSIONS = 30, 96


def refit_ranges(people: Path, singles: Path) -> None:
    """Measure how far each value in the float network reaches on real faces, which its 8-bit form needs."""
    settings = load_settings(profile="texture")
    model = convert(obtain(manifest().embedder, settings.models).read_bytes())
    values = measured_values(model.graph)
    model.graph.output.extend(make_tensor_value_info(name, TensorProto.FLOAT, None) for name in values)
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(model.SerializeToString())
        embedder = dlib_embedder(OnnxNetwork(Path(file.name)))
    some = [photo for photo in labelled_photos(people) if part_of(photo[0]) == FIT][::10]
    some += [photo for photo in labelled_photos(singles) if part_of_single(photo[0]) == FIT][::20]
    chips = (chip_for(embedder, face).transpose(2, 0, 1) for _, face in subjects(Networks.load(settings), some))
    extremes = np.array([[(value.min(), value.max()) for value in embedder.network(chip)[1:]] for chip in chips])
    lows, highs = np.quantile(extremes[..., 0], 0.005, axis=0), np.quantile(extremes[..., 1], 0.995, axis=0)
    save_arrays(EMBEDDER_RANGES, {"ranges": np.column_stack([lows, highs])})


def relit(frontal: np.ndarray, relief: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Add one or two lamps from random directions, as they would fall on the mean face."""
    down, across = np.gradient(cv2.resize(relief, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC) * SIDE)
    normals = unit(np.dstack([across, down, np.ones_like(down)]))
    lamps = unit(random.normal((0, -0.3, 0.3), (1, 0.8, 0.4), (random.integers(1, 3), 3)))
    facing = np.maximum(normals @ lamps.T, 0)
    glare = np.maximum(normals @ unit(lamps + np.array([0, 0, 1])).T, 0) ** 30 * random.uniform(0, 0.7)
    light = random.uniform(0.15, 0.8) + (facing + glare).sum(axis=2)
    return (frontal + 100 * np.log(light / light.mean())).astype(np.float32)


def fit_texture_metric(reduced: np.ndarray, corpus: Corpus) -> np.ndarray:
    """Return the projection that keeps what identifies a person, and drops what changes between photos.

    Few people have two photos, so "what identifies" is mostly what predicts the network's embedding.
    The network is only the teacher here: the result is one matrix, and runs without it.
    """
    fit = corpus.parts == FIT
    worn, people = corpus.worn[fit], corpus.people[fit]
    clean_rows = np.flatnonzero(fit) - worn
    samples = reduced[fit] / reduced[fit].std()
    total = samples.T @ samples / len(samples)
    embeddings = corpus.embeddings[clean_rows, :DLIB_OUTPUTS].astype(np.float32)
    teacher = Pca.fit(embeddings, 77)
    targets = teacher.project(embeddings) / np.sqrt(teacher.variances)
    shared = samples.T @ targets / len(samples)
    other_day = within_person_covariance(samples[~worn], people[~worn])
    other_camera = within_person_covariance(samples, clean_rows)
    noise = 0.5 * total + 0.7 * other_day + 2 * other_camera + 0.3 * np.eye(len(total), dtype=np.float32)
    strongest = len(total) - _TEXTURE_DIMENSIONS, len(total) - 1
    ratios, axes = eigh(shared @ shared.T + 0.1 * total, noise, subset_by_index=strongest)
    metric = axes * ratios**0.25 / np.sqrt((samples @ axes).std(axis=0))
    return metric / metric.std()


def fit_light(shadings: np.ndarray, corpus: Corpus) -> Pca:
    clean = (corpus.parts == FIT) & ~corpus.worn
    variances, axes = np.linalg.eigh(within_person_covariance(shadings[clean], corpus.people[clean]))
    basis = axes[:, -LIGHT_DIMENSIONS:] / np.sqrt(variances[-LIGHT_DIMENSIONS:])
    return Pca(shadings[clean].mean(axis=0, keepdims=True), basis)


def refit_texture(corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """Write the texture basis, and return each face's texture and light under it."""
    random = np.random.default_rng(0)
    features, shadings = [], []
    for stored, yaw, worn in zip(corpus.frontals, corpus.yaws.tolist(), corpus.worn, strict=True):
        frontal = relit(stored, corpus.relief, random) if worn else stored.astype(np.float32)
        features.append(block_features(frontal, yaw))
        shadings.append(shading(frontal))
    some = np.stack([features[row] for row in np.flatnonzero(corpus.parts == FIT)[::3]], axis=1)
    blocks, light = Pca.fit(some, _BLOCK_COMPONENTS), fit_light(np.array(shadings), corpus)
    metric = fit_texture_metric(np.array([reduce_blocks(one, blocks) for one in features]), corpus)
    halved = {"blocks_basis": blocks.basis.astype(np.float16), "metric": metric.astype(np.float16)}
    means = {"blocks_mean": blocks.mean, "light_mean": light.mean}
    save_arrays(TEXTURE_BASIS, {"warp": corpus.warp, "light_basis": light.basis} | halved | means)
    basis = load_texture_basis()
    return np.array([basis.encode(one) for one in features]), basis.light.project(np.array(shadings))


@click.command()
@click.argument("people", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("singles", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--out", default="build/refit", type=Path, help="For the cache of measured faces, and the plots.")
def main(people: Path, singles: Path, out: Path) -> None:
    """PEOPLE has a folder per person (LFW); SINGLES has one photo each of a wide range of people (UTKFace)."""
    refit_ranges(people, singles)
    corpus = load_corpus(people, singles, out / "corpus.npz")
    fit_photos = [photo for photo in labelled_photos(people) if part_of(photo[0]) == FIT]
    shifts = night_shifts(Networks.load(load_settings(profile="hybrid")), fit_photos)
    embedded = Embedded(corpus.embeddings, (DLIB_OUTPUTS,), shifts)
    measured = Measured(corpus.people, corpus.parts, *refit_texture(corpus), embedded)
    fitted = {}
    for profile in get_args(Profile):
        cohort, whitening = fit_profile(measured, profile)
        save_calibration(SHIPPED / f"{profile}.npz", cohort, whitening)
        fitted[profile] = cohort, measured.vectors(whitening)
    report(corpus, fitted, out / "accuracy.png")


if __name__ == "__main__":
    main()
