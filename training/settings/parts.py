"""The settings of each part that a recipe is composed of. Imports no torch."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field


class Part(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    pass


class Tower(Part):
    features: bool = True
    layers: int = Field(default=0, ge=0)
    spread: float = Field(default=0.2, gt=0)  # the length that an embedding starts with


class Pooling(Part):
    kind: Literal["pooling"]
    self_attention: bool = False


class Attention(Part):
    layers: int = Field(default=2, ge=1)
    heads: int = Field(default=2, ge=1)
    dropout: float = Field(default=0.5, ge=0, lt=1)
    layer_dropout: float = Field(default=0, ge=0, lt=1)


class Transformer(Attention):
    kind: Literal["transformer"]


class Disentangled(Attention):
    kind: Literal["disentangled"]
    intents: int = Field(default=4, ge=1)


class Intentions(Part):
    kind: Literal["intentions"]
    count: int | None = Field(default=None, ge=2)  # None: by the number of categories
    served: int = Field(default=4, ge=1)
    auxiliary: float = Field(default=0.05, ge=0)  # the weight of the three losses that shape the routing
    category: str | None = None  # None: the first feature, if there is one


class UserId(Part):
    kind: Literal["user-id"]


Encoder = Annotated[Pooling | Transformer | Disentangled | Intentions | UserId, Field(discriminator="kind")]


class InBatch(Part):
    kind: Literal["batch"]


class Queued(Part):
    kind: Literal["queue", "cached"]
    count: int = Field(default=2560, ge=1)


class Routed(Part):
    kind: Literal["routed"]
    count: int = Field(default=2560, ge=1)
    per_intention: int = Field(default=256, ge=1)


class ByPopularity(Part):
    kind: Literal["popularity"]
    count: int = Field(default=2560, ge=1)
    shared: bool = True


class Uniform(Part):
    kind: Literal["uniform"]
    count: int = Field(default=10, ge=1)
    shared: bool = False


class Paired(Part):
    kind: Literal["pairs"]


class Shown(Part):
    kind: Literal["impressions"]


Drawn = ByPopularity | Uniform
Negatives = Annotated[InBatch | Queued | Routed | ByPopularity | Uniform | Paired | Shown, Field(discriminator="kind")]


class Softmax(Part):
    kind: Literal["softmax"]
    debias: float = Field(default=0, ge=0, le=1)


class Ipw(Part):
    kind: Literal["ipw"]
    clip: float | None = Field(default=10, gt=0)


class Binary(Part):
    kind: Literal["binary"]


class Preference(Part):
    kind: Literal["preference"]
    pointwise: float = Field(default=1, ge=0)
    pairwise: float = Field(default=1, ge=0)
    point_tower: Literal["same", "own", "momentum"] = "same"
    momentum: float = Field(default=0.999, ge=0, lt=1)


class Pointwise(Part):
    kind: Literal["pointwise"]
    shrink_terms: float = Field(default=3, ge=0)  # the precisions of normal priors
    shrink_ids: float = Field(default=100, ge=0)


Loss = Annotated[Softmax | Ipw | Binary | Preference | Pointwise, Field(discriminator="kind")]


class ItemSSL(Part):
    kind: Literal["ssl-rfm", "ssl-cfm"]
    weight: float = Field(default=0.3, ge=0)
    items: int = Field(default=512, ge=2)  # a step
    dropout: float = Field(default=0.3, ge=0, lt=1)
    temperature: float = Field(default=0.1, gt=0)
    pretrain_epochs: int = Field(default=0, ge=0)


class U2U(Part):
    kind: Literal["u2u"]
    weight: float = Field(default=0.3, ge=0)
    temperature: float = Field(default=0.1, gt=0)


class Seq2Seq(Part):
    kind: Literal["seq2seq"]
    weight: float = Field(default=0.1, ge=0)
    share: float = Field(default=0.5, ge=0, le=1)


class CCL4Rec(Part):
    kind: Literal["ccl4rec"]
    weight: float = Field(default=0.1, ge=0)
    views: int = Field(default=3, ge=2)
    substitutes: int = Field(default=64, ge=1)
    share: float = Field(default=0.2, gt=0, le=1)
    margin: float = Field(default=0.5, ge=0)


Task = Annotated[ItemSSL | U2U | Seq2Seq | CCL4Rec, Field(discriminator="kind")]
