"""Each chapter's test problems and long diagrams. It imports its own as `chapter`."""
