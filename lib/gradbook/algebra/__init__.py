"""The TeX parser and its arithmetic, for the book's formulas and students' derivations.

It needs only NumPy, and is bundled with the checker.
"""
