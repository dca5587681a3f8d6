"""One HTML file that needs nothing else: no script, no font, no image, no network."""
