"""The numba types that mirror a Python object's attributes and methods."""

from __future__ import annotations

from typing import Any

import numba
import numpy as np
from numba import types
from numba.experimental import structref
from numba.extending import models, register_model

from simband.core.fingerprints import digest
from simband.engine.compiled.behaviours import Behaviour, behaviours
from simband.engine.compiled.shapes import Observer, Shape, has_users_part, kept_fields

#: The start of the name of a second field for each inner part, which holds its bare address.
ADDRESS = "address of "
#: For messages: the attributes that each struct lacks, and what they hold.
left_out: dict[str, dict[str, str]] = {}


@structref.register
class Owner(types.StructRef):
    """A counted reference to an object's struct.

    Attributes:
        is_checked: Whether its methods are compiled with every check, as all are in a job that
            has a part of the user's.
    """

    def __init__(self, key: str, is_checked: bool, fields: dict[str, Any]) -> None:
        self.key_of_behaviour, self.is_checked, self.own_fields = key, is_checked, fields
        inner = {name: kind for name, kind in fields.items() if isinstance(kind, Owner)}
        addresses = {ADDRESS + name: View(kind) for name, kind in inner.items()}
        super().__init__(tuple((fields | addresses).items()))
        self.name = (
            f"Part_{digest(key, is_checked, [(name, str(fields[name])) for name in fields])}"
        )

    @property
    def behaviour(self) -> Behaviour:
        return behaviours[self.key_of_behaviour]


structref.define_boxing(Owner, structref.StructRefProxy)


class View(types.Type):
    """A bare pointer to the struct. Methods take this, since counting costs more than they do."""

    def __init__(self, owner: Owner) -> None:
        self.owner = owner
        super().__init__(f"{owner.name}_view")


@register_model(View)
class _ViewModel(models.PrimitiveModel):
    def __init__(self, manager: Any, view: View) -> None:
        struct = manager.lookup(view.owner.get_data_type()).get_value_type()
        super().__init__(manager, view, struct.as_pointer())


class Unset(types.Optional):
    """An attribute that a method makes. Reading it any sooner is an error."""

    def __init__(self, kind: Any) -> None:
        super().__init__(kind)
        self.name = f"Unset({kind})"


register_model(Unset)(models.OptionalModel)


def owner_of(kind: Any) -> Owner | None:
    if isinstance(kind, Owner | View):
        return kind.owner if isinstance(kind, View) else kind
    return None


def struct_type(shape: Shape, observer: Observer, is_checked: bool = False) -> Owner:
    return _type(shape, observer, is_checked or has_users_part(shape))


def _type(shape: Shape, observer: Observer, is_checked: bool) -> Any:
    if shape.kind == "part":
        fields = {
            name: _type(item, observer, is_checked) for name, item in kept_fields(shape).items()
        }
        owner = Owner(observer.behaviour_of(shape.detail[0]).key, is_checked, fields)
        left_out[owner.name] = {name: item.flaw for name, item in shape.fields.items() if item.flaw}
        return owner
    items = [_type(item, observer, is_checked) for item in shape.items]
    match shape.kind:
        case "number":
            return numba.from_dtype(np.dtype(shape.detail))
        case "array":
            dtype, ndim, layout, read_only = shape.detail
            return types.Array(numba.from_dtype(np.dtype(dtype)), ndim, layout, read_only)
        case "tuple":
            return types.Tuple(items)
        case "list":
            return types.List(items[0])
        case "dict":  # one that was never filled is most likely keyed by origin
            return types.DictType(
                types.int64 if shape.items[0].kind == "unknown" else items[0], items[1]
            )
        case "optional":
            return types.Optional(items[0])
        case "unset":
            return Unset(items[0])
    generator = types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")
    return {
        "text": types.string,
        "generator": generator,
        "none": types.none,
        "unknown": types.float64,
    }[shape.kind]
