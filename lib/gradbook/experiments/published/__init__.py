"""Published experiments, set up as their sources did, and a recipe to beat them."""
