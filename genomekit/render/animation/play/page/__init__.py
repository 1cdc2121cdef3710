"""The game as an HTML page: `document` assembles it, and `physics_script` translates its task."""
