"""How many threads are quickest for a job, found by trying.

Threads that meet at every step lose time to one another. How much depends on the
processor, and on what else it is running, so no rule could say.
"""

UP, DOWN = 1, -1
FIRST_PATIENCE, MOST_PATIENCE = 2, 64  # between trials, in units of what one cost
LEAST_COST = 1e-3  # seconds, to prepare a trial
SUDDEN = 1.5  # times as slow as the piece before


class Pace:
    """Keeps to the best number so far, and now and then tries half or twice as many."""

    def __init__(self, most: int) -> None:
        self.ladder = [2**k for k in range((most - 1).bit_length())] + [most]
        self.rung = min(1, len(self.ladder) - 1)
        self.usual = 0.0  # seconds for a step, on this rung
        self.clock = 0.0  # seconds of work so far
        self.due = dict.fromkeys((UP, DOWN), 0.0)
        self.patience = dict.fromkeys((UP, DOWN), FIRST_PATIENCE)

    @property
    def best(self) -> int:
        return self.ladder[self.rung]

    def choose(self) -> int:
        """The threads for the next piece of the job."""
        for way, due in self.due.items():
            has_rung = 0 <= self.rung + way < len(self.ladder)
            if self.usual and has_rung and self.clock >= due:
                return self.ladder[self.rung + way]
        return self.best

    def note(self, threads: int, steps: int, seconds: float) -> None:
        """Learn from how long a piece took."""
        each, way = seconds / steps, UP if threads > self.best else DOWN
        cost = max(abs(each - self.usual) * steps, LEAST_COST)
        self.clock += seconds
        if threads == self.best:
            if each > SUDDEN * self.usual:  # another program may have started
                self.due[DOWN] = 0
            self.usual = each
        elif each < self.usual:
            self.rung, self.usual = self.ladder.index(threads), each
            self.patience = dict.fromkeys((UP, DOWN), FIRST_PATIENCE)
            self.due[-way] = self.clock + FIRST_PATIENCE * min(cost, seconds)
        else:
            self.patience[way] = min(4 * self.patience[way], MOST_PATIENCE)
            self.due[way] = self.clock + self.patience[way] * cost
