"""What every command's settings are built from. Types and limits live in code, defaults in configs/."""

import re
from decimal import Decimal
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _device(value: Any) -> Any:
    if not isinstance(value, str) or not re.fullmatch(r"auto|cpu|(cuda|gpu)(:\d+)?", value, re.IGNORECASE):
        raise ValueError("it should be auto, cpu, cuda or cuda:N")
    return value.lower().replace("gpu", "cuda")


def _abbreviated(value: Any) -> Any:
    """Reads 10M, 2.5k and the text 1e7."""
    if isinstance(value, str) and (found := re.fullmatch(r"(\d+\.?\d*(?:e\d\d?)?)([kmb]?)", value.lower())):
        return Decimal(found[1]) * 1000 ** ["", "k", "m", "b"].index(found[2])
    return value


AnyCase = BeforeValidator(_lower)
Abbreviated = BeforeValidator(_abbreviated)
Listed = BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [] if given is None else [given])
Folder = Annotated[str, Field(min_length=1)]
Device = Annotated[str, BeforeValidator(_device)]
Precision = Annotated[Literal["auto", "float32", "bfloat16"], AnyCase]
Count = Annotated[int, Field(ge=1), Abbreviated]
Size = Annotated[int, Field(ge=1, le=1_000_000)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]


def _may_be_bool(kind: Any) -> bool:
    return kind in (bool, Any, object) or isinstance(kind, bool) or any(map(_may_be_bool, get_args(kind)))


class Settings(BaseModel):
    """Refuses unknown keys and NaN, and reads 1e7 as an integer."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _truth_is_no_number(cls, values: Any) -> Any:
        for name, field in cls.model_fields.items():
            if isinstance(values, dict) and isinstance(values.get(name), bool) and not _may_be_bool(field.annotation):
                raise ValueError(f"{name} cannot be true or false")
        return values


def flattened(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings by the dotted keys that users type."""
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        flat |= flattened(value, f"{prefix}{name}.") if isinstance(value, dict) else {f"{prefix}{name}": value}
    return flat
