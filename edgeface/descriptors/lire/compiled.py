"""How the pixel loops are compiled."""

from numba import njit

# Cached on disk, or every process would spend seconds compiling.
kernel = njit(cache=True, nogil=True, error_model="numpy")
# Free to reorder a sum, which lets it use vector instructions. Not for sums that must round as LIRE's do.
summing_kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "nsz"})
