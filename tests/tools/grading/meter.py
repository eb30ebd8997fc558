"""An instructor's support module."""

__all__ = ["Meter"]


class Meter:
    """Counts the reads of an array."""

    def __init__(self, array):
        self._array, self.size, self.reads = array, len(array), 0

    def read(self, k):
        self.reads += 1
        return self._array[k]
