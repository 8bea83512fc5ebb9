"""A model of either method, as the rest of the product sees it, and its file."""
