"""Recording of the frames of a game loop, with the live network and traces beside them."""
