"""Timing several engines in turn, so that a change in the machine's speed reaches them all."""

import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping

LEAST_ROUNDS = 5
# A shared machine's speed changes within a second, so the turns have to be shorter than that.
BLOCK_SECONDS = 0.1


def _wait_until_idle() -> None:
    """Lets the last engine's threads stop spinning, which would take cores from the next."""
    pause = 0.02
    for _ in range(100):
        before = time.process_time()
        time.sleep(pause)
        if time.process_time() - before < pause / 10:
            return


def _repeat(run: Callable[[], object], seconds: float) -> list[float]:
    """The times of as many runs as fill `seconds`; at least one."""
    times: list[float] = []
    end = time.perf_counter() + seconds
    while not times or time.perf_counter() < end:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return times


def in_turns(names: Iterable[str], rounds: int) -> Iterator[str]:
    """Each name once a round, with a different one first each time."""
    order = list(names)
    for _ in range(rounds):
        yield from order
        order.append(order.pop(0))


def median_of_samples(
    names: Iterable[str], sample: Callable[[str], float], count: int
) -> dict[str, float]:
    values: dict[str, list[float]] = {name: [] for name in names}
    for name in in_turns(values, count):
        values[name].append(sample(name))
    return {name: statistics.median(each) for name, each in values.items()}


def median_seconds(runs: Mapping[str, Callable[[], object]], seconds: float) -> dict[str, float]:
    """Each one's median time over about `seconds` of running, taken in short blocks."""
    times: dict[str, list[float]] = {name: [] for name in runs}
    block = min(BLOCK_SECONDS, seconds / LEAST_ROUNDS)
    for turn, name in enumerate(in_turns(runs, sys.maxsize)):
        done, within_round = divmod(turn, len(runs))
        filled = sum(map(sum, times.values())) >= seconds * len(runs)
        if not within_round and done >= LEAST_ROUNDS and filled:
            break
        _wait_until_idle()
        _repeat(runs[name], block / 5)  # Wakes its threads and refills the caches.
        times[name] += _repeat(runs[name], block)
    return {name: statistics.median(values) for name, values in times.items()}
