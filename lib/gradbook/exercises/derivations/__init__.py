"""Exercises whose answer is a derivation in TeX, which is checked line by line.

The text passes through `scanning`, `chains`, `spelling` and `reading`, and `steps`
compares the two sides of each equals sign at random `points`.
"""
