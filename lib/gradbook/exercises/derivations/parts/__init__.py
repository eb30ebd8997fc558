"""The book's derivations, a module for each of its parts."""
