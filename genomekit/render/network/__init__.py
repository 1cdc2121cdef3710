"""The view, layout and style of a network, shared by diagrams and animations.

`view` and `selection` decide what is visible. `columns`, `ordering`, `coordinates` and `routing`
are the stages of a layered (Sugiyama) `layout`, which `viewport` scales to a fixed rectangle.
`node_style` and `edge_style` produce shapes. Points are complex numbers, with y downwards.
"""
