"""[advisor]: how the GLM is improved."""

from collections.abc import Sequence

from pydantic import Field

from xaireport.errors import refuse_if_any, suggestion
from xaireport.spec.base import Names, Settings


class AdvisorSpec(Settings):
    """`glm` names the model to start from; left out, it is the audit's first GLM.

    `max_added` limits the net rise in coefficients. `min_share` is the least share of the weight on each side
    of a term, and `validation` the share of the training groups that each fold holds back. `stop_after` ends the
    list at that step, and `reject` strikes out terms.
    """

    glm: str | None = None
    max_added: int = Field(30, ge=1, le=100)
    max_conditions: int = Field(4, ge=1, le=4)
    min_share: float = Field(0.002, gt=0, lt=0.5)
    validation: float = Field(0.2, ge=0.1, le=0.5)
    stop_after: int | None = Field(None, ge=1)
    exclude: Names = ()
    reject: Names = ()

    @property
    def folds(self) -> int:
        return round(1 / self.validation)

    def require_features(self, features: Sequence[str]) -> None:
        """Refuses a name in `exclude` that is no feature, since a misspelling would leave the real one in use."""
        unknown = [key for key in self.exclude if key not in features]
        refuse_if_any(f'advisor.exclude: "{key}" is not a feature. {suggestion(key, features)}' for key in unknown)
