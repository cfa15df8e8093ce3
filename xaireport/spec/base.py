"""What every table of audit.toml has in common."""

import os
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from xaireport.errors import suggestion


def _with_slashes(value: object) -> object:
    return os.fspath(value).replace("\\", "/") if isinstance(value, str | os.PathLike) else value


Names = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
"""One name, or a list of names."""

Level = str | bool | int | float
"""A value of a column with levels."""

FilePath = Annotated[str, BeforeValidator(_with_slashes)]
"""A path that starts from audit.toml. Backslashes are separators, so a file from Windows works anywhere."""


class Settings(BaseModel):
    """A table of audit.toml. An unknown key is an error that suggests the nearest known one."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, serialize_by_alias=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        if isinstance(given, dict) and (unknown := [str(key) for key in given if key not in known]):
            raise ValueError("\n".join(f'the key "{key}" is unknown. {suggestion(key, known)}' for key in unknown))
        return given
