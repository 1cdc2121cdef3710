"""Interactive play: `game` holds the state, `view` draws it, `window` and `page` run it."""
