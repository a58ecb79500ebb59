"""User towers: from a history to the user's vectors. They may import the modules at the top of `nn`, and all below
it.
"""

from ...data.vocabulary import Vocabulary
from ...settings.recipe import RecipeSettings
from .disentangled import Disentangled
from .encoder import Encoder
from .intentions import Intentions
from .pooling import Pooling
from .transformer import Transformer
from .user_ids import UserIds

__all__ = ["Disentangled", "Encoder", "Intentions", "Pooling", "build_encoder"]


def build_encoder(settings: RecipeSettings, vocabulary: Vocabulary) -> Encoder:
    part, shape = settings.encoder, (settings.width, settings.history)
    match part.kind:
        case "pooling":
            return Pooling(part, *shape)
        case "transformer":
            return Transformer(part, *shape)
        case "disentangled":
            return Disentangled(part, *shape)
        case "intentions":
            return Intentions(part, *shape, settings.temperature)
        case "user-id":
            return UserIds(len(vocabulary.users), settings.width)
