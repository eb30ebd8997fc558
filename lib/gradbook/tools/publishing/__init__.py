"""Turn the chapters into a site."""
