import numpy as np
import pytest

from edgeface.descriptors.picture import Picture
from edgeface.lab import alterations
from edgeface.lab.retrieval import place_of, read_gallery, retrieve
from edgeface.search import ranking


@pytest.fixture(scope="module")
def gallery(data):
    return read_gallery(data / "utkface", ["fusion", "color_histogram"], 2000)


def test_the_fusion_puts_the_source_first_under_each_of_the_six_filters(gallery):
    figures = retrieve(gallery, ["fusion"], alterations.paper_filters(np.random.default_rng(1)), 50)

    assert [one.alteration for one in figures if one.first >= 0.98] == [one.alteration for one in figures]


def test_the_fusion_does_not_rest_on_those_strengths(gallery):
    figures = retrieve(gallery, ["fusion"], alterations.other_alterations(np.random.default_rng(2)), 20)

    assert min(one.first for one in figures) >= 0.9
    assert np.mean([one.first for one in figures]) >= 0.98


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_query_is_far_from_everything(level, gallery):
    blank = Picture(np.full((50, 70, 3), level, np.uint8))

    _, distances = ranking.ranker("fusion", gallery.vectors).rank(blank, 10)

    assert (distances > 0.9).all()


def test_a_histogram_ignores_a_turn_and_is_lost_under_inversion(gallery):
    filters = {"turn": lambda bgr: alterations.turn(bgr, 2), "invert": alterations.invert}

    turned, inverted = retrieve(gallery, ["color_histogram"], filters, 20, k=5)

    assert (turned.rank, turned.score, turned.precision_at_k, turned.ndcg_at_k) == (1, 0, 0.2, 1)
    assert turned.accuracy == 1 - 1 / len(gallery.files)
    assert inverted.first == inverted.ndcg_at_k == 0


def test_ties_count_against_the_source_and_a_miss_ranks_last():
    rows, distances = np.array([4, 2, 7, 1]), np.array([0.1, 0.5, 0.5, 0.9])

    assert place_of(2, rows, distances, 10) == (3, 0.5)
    assert place_of(3, rows, distances, 10)[0] == 10


def test_one_command_reports_every_figure(cli, data, tmp_path):
    report = tmp_path / "report.html"

    result = cli("retrieval", data / "utkface", "--gallery", 20, "--queries", 2, "--report", report, "--json")

    assert result.status == 0
    assert len({(one["descriptor"], one["alteration"]) for one in result.records}) == 14 * 6
    for heading in ("Rank", "Score", "Accuracy", "Precision@10", "NDCG@10", "Time"):
        assert f"<h2>{heading}</h2>" in report.read_text()


def test_a_folder_without_photos_is_refused(cli, tmp_path):
    result = cli("retrieval", tmp_path)

    assert result.status == 1
    assert "two different photos" in result.err
