"""The book's projects, one to a module."""
