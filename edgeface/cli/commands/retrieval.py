"""`edgeface retrieval`: how well each descriptor finds the source of an altered picture."""

from dataclasses import asdict
from pathlib import Path

import click

from edgeface.cli.output import json_option, progress, show
from edgeface.core.errors import needs_extra
from edgeface.search import names


@click.command(epilog=f"NAME is one of {', '.join(names.WHOLE_IMAGE)}.")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--descriptor",
    "descriptors",
    multiple=True,
    default=names.DEFAULT,
    type=click.Choice(names.WHOLE_IMAGE),
    metavar="NAME",
    help="Repeat for several.  [default: the fusion and LIRE's thirteen]",
)
@click.option(
    "--gallery", "size", default=2000, show_default=True, type=click.IntRange(2, 100_000), help="Files drawn."
)
@click.option("--queries", default=100, show_default=True, type=click.IntRange(1), help="Of those, altered.")
@click.option("-k", default=10, show_default=True, type=click.IntRange(1, 1000), help="For precision and NDCG.")
@click.option("--more", is_flag=True, help="Also try other strengths, crops, turns, resizing and JPEG.")
@click.option("--report", default="retrieval.html", show_default=True, type=click.Path(dir_okay=False, path_type=Path))
@json_option
def retrieval(
    folder: Path,
    descriptors: tuple[str, ...],
    size: int,
    queries: int,
    k: int,
    more: bool,
    report: Path,
    as_json: bool,
) -> None:
    """Search DIR for its own pictures under six filters, and write an HTML report.

    \b
    Example:
      edgeface retrieval ~/Pictures --descriptor cedd --descriptor fusion
    """
    import numpy as np

    with needs_extra("lab,search"):
        from edgeface.lab.alterations import other_alterations, paper_filters
        from edgeface.lab.retrieval import read_gallery, retrieve
        from edgeface.lab.retrieval_report import by_descriptor, write_report

    alterations = paper_filters(np.random.default_rng(1))
    if more:
        alterations |= other_alterations(np.random.default_rng(2))
    chosen = list(dict.fromkeys(descriptors))
    gallery = read_gallery(folder, chosen, size, progress)
    figures = retrieve(gallery, chosen, alterations, queries, k, progress)

    counts = {"gallery": len(gallery.files), "queries": min(queries, len(gallery.files)), "k": k}
    title = "Finding {queries:,} altered pictures among {gallery:,}".format_map(counts)
    if as_json:
        for one in figures:
            show(as_json, asdict(one) | counts, "")
    else:
        click.echo(f"{title}: how often the source came first\n{'':18}" + "".join(f"{a:>8} " for a in alterations))
        for name, row in by_descriptor(figures).items():
            click.echo(
                f"{name:18}" + "".join(f"{one.first:.1%}".rjust(max(len(one.alteration), 8)) + " " for one in row)
            )
    write_report(report, title, gallery, alterations, figures, k)
    click.echo(f"Report: {report}", err=True)
