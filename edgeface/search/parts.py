"""An index's vectors: Parquet files that are written once, and count only when the catalogue lists them."""

from collections import defaultdict
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from edgeface.core.errors import StoreError
from edgeface.core.files import replacing
from edgeface.search.catalogue import Catalogue
from edgeface.search.encoding import KEY

FOLDER = "vectors"
_FULL_BYTES = 4 << 20
_FEW_ROWS, _MOST_SMALL_PARTS = 128, 16


def _path(index: Path, part: int) -> Path:
    return index / FOLDER / f"{part:06}.parquet"


def read_part(index: Path, part: int, encoder_ids: list[str]) -> pa.Table:
    """Return the hashes and those of the encoders' columns that the part has."""
    try:
        # Python opens it, because Arrow cannot name a path that is not valid UTF-8.
        with _path(index, part).open("rb") as file:
            parquet = pq.ParquetFile(file, page_checksum_verification=True)
            columns = [name for name in parquet.schema_arrow.names if name in (KEY, *encoder_ids)]
            return parquet.read(columns, use_threads=False)
    except (FileNotFoundError, pa.ArrowException, OSError):
        raise StoreError(
            f"{_path(index, part)} is missing or damaged. Delete it and run `edgeface index` again."
        ) from None


class PartWriter:
    """Gathers tables into parts of a useful size, and commits the catalogue once they are on disk."""

    def __init__(self, index: Path, catalogue: Catalogue) -> None:
        self._index, self._catalogue = index, catalogue
        self._waiting: dict[tuple[str, ...], list[pa.Table]] = defaultdict(list)
        self._bytes = 0
        (index / FOLDER).mkdir(exist_ok=True)
        for part in catalogue.part_sizes():
            if not _path(index, part).exists():
                catalogue.drop_part(part)  # Its photos are then indexed again.

    @property
    def full(self) -> bool:
        return self._bytes >= _FULL_BYTES

    def add(self, table: pa.Table) -> None:
        encoder_ids = tuple(sorted(set(table.column_names) - {KEY}))
        if table.num_rows and encoder_ids:
            self._waiting[encoder_ids].append(table.select([KEY, *encoder_ids]))
            self._bytes += table.nbytes

    def commit(self) -> None:
        for encoder_ids, tables in self._waiting.items():
            table = pa.concat_tables(tables)
            part = self._catalogue.add_part(table[KEY].to_pylist(), list(encoder_ids))
            with replacing(_path(self._index, part)) as scratch, scratch.open("wb") as file:
                pq.write_table(
                    table,
                    file,
                    compression="zstd",
                    use_dictionary=False,
                    write_statistics=False,
                    write_page_checksum=True,
                )
        self._waiting.clear()
        self._bytes = 0
        self._catalogue.commit()

    def tidy(self) -> None:
        """Rewrite parts without what was removed or replaced, merge small ones, and delete what is left."""
        self.commit()
        small = {part for part, rows in self._catalogue.part_sizes().items() if rows < _FEW_ROWS}
        untidy = self._catalogue.outdated_parts() | (small if len(small) > _MOST_SMALL_PARTS else set())
        current = list(self._catalogue.encoders().values())
        for part in sorted(untidy):
            table = read_part(self._index, part, current)
            wanted = set(self._catalogue.wanted_in(part))
            self.add(table.filter([digest in wanted for digest in table[KEY].to_pylist()]))
            self._catalogue.drop_part(part)
            if self.full:
                self.commit()
        self.commit()
        listed = {_path(self._index, part) for part in self._catalogue.part_sizes()}
        for path in set((self._index / FOLDER).glob("*.parquet")) - listed:
            path.unlink()
