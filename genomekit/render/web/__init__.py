"""What the viewer and the play page share: the HTML document, and a network as JavaScript."""
