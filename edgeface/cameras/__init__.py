"""Frames and photos in. Colour order (BGR) and orientation (upright) are settled here."""
