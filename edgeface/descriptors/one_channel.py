"""Marks a picture whose file held one grey channel."""

from edgeface.descriptors.picture import Picture


class OneChannelPicture(Picture):
    """LIRE describes the same grey picture differently as one channel and as three, so we must know."""
