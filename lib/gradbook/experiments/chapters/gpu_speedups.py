"""A queue of kernels, acted out for the chapter on GPU speed-ups."""


def simulate_queue(tau: int, work: list[int]) -> list[int]:
    """Play host and device tick by tick. Entry i is when i kernels have finished."""
    waiting: list[int] = []
    finished, unsent, clock = [0], list(work), 0
    while unsent or waiting:
        clock += 1
        if waiting:
            waiting[0] -= 1
            if waiting[0] == 0:
                waiting.pop(0)
                finished.append(clock)
        if unsent and clock % tau == 0:
            waiting.append(unsent.pop(0))
    return finished
