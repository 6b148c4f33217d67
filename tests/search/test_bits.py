import numpy as np
import pytest

from edgeface.search.fusion import bits


@pytest.mark.parametrize("pictures", [300, 30_000])
def test_a_noisy_copy_and_a_negative_are_shortlisted_with_their_poses(pictures):
    random = np.random.default_rng(0)

    def words(*shape):
        return random.integers(0, 2**64, shape, np.uint64)

    stored, posed = words(bits.WORDS, pictures), words(40, 2, bits.WORDS)
    noise = words(bits.WORDS) & words(bits.WORDS) & words(bits.WORDS)
    posed[7, 0], posed[31, 0] = stored[:, 123] ^ noise, ~stored[:, 299] ^ noise

    rows, poses = bits.shortlist(posed, stored, 2)

    assert (rows.tolist(), poses.tolist()) == ([123, 299], [7, 31])
