"""The one loop that trains every model, alone or on many ranks, and saved files."""
