from math import inf, nextafter
from random import Random

from sim.kernel.ticks import nearest_tick


def test_the_nearest_tick_is_the_one_that_round_gives():
    random, times = Random(0), [0.0, inf, -inf, 1e300, 0.1 + 0.2]
    for _ in range(20_000):
        time = random.choice([1, 1, -1]) * 10 ** random.uniform(-7, 12)
        between = (round(time * 1e6) + 0.5) / 1e6
        times += [time, between, nextafter(between, inf), nextafter(between, -inf)]
    assert [time for time in times if nearest_tick(time) != round(time, 6)] == []
