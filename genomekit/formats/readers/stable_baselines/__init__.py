"""The `.zip` files of Stable-Baselines3, from 1.0 on.

`archive` extracts the settings and tensors, `spaces` and `normalization` describe what happens
before the network, `activations` identifies `activation_fn`, and `policies` builds the layers.
"""

from functools import partial

from pydantic import Field

from genomekit.formats.containers.archives import list_members
from genomekit.formats.containers.source import Source
from genomekit.formats.plugin import Contents, Entry, Format, ImportContext
from genomekit.formats.readers.layered.pickled_objects import Reference
from genomekit.options import Options


class StableBaselinesReadOptions(Options):
    vec_normalize: Reference | None = Field(
        None, description="the file that VecNormalize.save wrote for this model, or none"
    )


def _has_member(name: str, source: Source) -> bool:
    return any(member.rpartition("/")[2] == name for member in list_members(source))


def _read_agent(source: Source, _: ImportContext) -> Contents:
    from genomekit.formats.readers.stable_baselines.archive import read_agent
    from genomekit.formats.readers.stable_baselines.policies import build_model

    return Contents([Entry(0, partial(build_model, read_agent(source)))])


FORMATS = [
    Format(
        name="stable-baselines3",
        summary="a Stable-Baselines3 .zip of PPO, A2C, DQN, SAC, TD3 or DDPG with an MLP policy",
        detect=lambda source: _has_member("policy.pth", source) and _has_member("data", source),
        read=_read_agent,
        read_options=StableBaselinesReadOptions,
        resembles=partial(_has_member, "parameter_list"),
    )
]
