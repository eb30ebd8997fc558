"""The `gradbook` command: building the book, and setting and marking homework."""
