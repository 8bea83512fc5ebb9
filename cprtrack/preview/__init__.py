"""The preview window, which runs in a process of its own."""
