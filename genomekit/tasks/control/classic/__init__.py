"""The dynamics of Gymnasium's classic control environments, for the episode kernel.

A state has the layout of the environment's own. Values are rounded to float32 wherever the
environment rounds them. `parameters` are those of `GymTask.get_action_parameters`.
"""

State = tuple[float, ...]
