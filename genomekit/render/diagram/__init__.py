"""Node-link and heat-map diagrams of a network, their DOT form, and the HTML viewer."""
