"""What an index can hold. Nothing heavy is imported, so that `--help` can list it."""

from collections.abc import Iterable

from edgeface.descriptors import registry

FUSION = "fusion"
FACE_PROFILES = ("hybrid", "texture")
WHOLE_IMAGE = (FUSION, *registry.MODULES)
EVERY = (*WHOLE_IMAGE, *FACE_PROFILES)
DEFAULT = (FUSION, *registry.LIRE)


def with_companions(names: Iterable[str]) -> list[str]:
    """Add what a search by these also reads: hashing only shortlists, and CEDD ranks."""
    names = list(names)
    return list(dict.fromkeys(names + ["cedd"] * ("hashing_cedd" in names)))
