"""One module per kind of animation. Each runs its simulation and returns a `Scene`."""
