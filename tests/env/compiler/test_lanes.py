import numpy as np

from solitaire_env.compiler.decorators import kernel
from solitaire_env.compiler.lanes import LANES, append_lanes, read_lanes


@kernel
def append_every_choice(values, rows, ends):
    for chosen in range(len(rows)):
        ends[chosen] = append_lanes(rows[chosen], 3, read_lanes(values, 0), chosen)


def test_appending_keeps_the_chosen_lanes_in_order_and_spoils_at_most_eight_more():
    values = np.random.default_rng(0).integers(1, 2**15, LANES, np.int16)
    rows, ends = np.zeros((2**17, 32), np.int16), np.empty(2**17, np.int64)  # Bit 16 is no lane's.
    append_every_choice(values, rows, ends)
    is_chosen = (np.arange(len(rows))[:, None] >> np.arange(LANES) & 1) == 1
    places, ends = np.arange(32), ends[:, None]
    assert np.array_equal(ends, 3 + is_chosen.sum(axis=1, keepdims=True))
    assert np.array_equal(rows[(places >= 3) & (places < ends)], values[is_chosen.nonzero()[1]])
    assert not rows[(places < 3) | (places >= ends + 8)].any()
