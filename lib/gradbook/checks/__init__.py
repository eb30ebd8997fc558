"""Check the book's formulas by reading their TeX and evaluating it."""

from gradbook.checks.parser import Indexed
from gradbook.checks.references import complex_step, symbols
from gradbook.checks.verify import fails, verify

__all__ = ["Indexed", "complex_step", "fails", "symbols", "verify"]
