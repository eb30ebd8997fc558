"""Python compiled to WebAssembly: how to get it, and the self-check inside it."""
