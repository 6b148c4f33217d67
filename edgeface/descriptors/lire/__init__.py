"""Thirteen global descriptors that agree with the Java library LIRE (1.0 b05), its faults included.

Each module's docstring says where LIRE departs from the published method. They need Numba.
"""
