"""The HTML viewer: `page` assembles it, `elements` and `execution` supply its scripts' data."""
