"""Hand out assignments, and mark what comes back."""
