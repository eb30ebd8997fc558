"""`quote` for notebook copies, whose prose cannot change when a cell runs."""


def placeholder(name: str) -> str:
    """What stands in the prose for a number that has not been computed yet."""
    return f"⟨{name.replace('_', ' ')}⟩"


def quote(**texts: str | int) -> None:
    """Print the numbers that the prose cites, as this run found them."""
    for name, text in texts.items():
        print(f"{placeholder(name)} = {text}")
