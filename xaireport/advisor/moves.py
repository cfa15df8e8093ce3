"""One change to a model."""

from collections.abc import Sequence
from dataclasses import dataclass

from xaireport.advisor.search_rows import ModelPart, width


@dataclass(frozen=True)
class Move:
    """Some parts leave the model and others join it."""

    leaving: tuple[ModelPart, ...] = ()
    joining: tuple[ModelPart, ...] = ()

    def applied_to(self, parts: Sequence[ModelPart]) -> list[ModelPart]:
        return [*(part for part in parts if part not in self.leaving), *self.joining]

    @property
    def cost(self) -> int:
        return width(self.joining) - width(self.leaving)

    @property
    def features(self) -> tuple[int, ...]:
        return tuple(sorted({j for part in (*self.leaving, *self.joining) for j in part.features}))
