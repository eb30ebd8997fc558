"""Plumbing that all the rest may use: checks of input, files and folders."""
