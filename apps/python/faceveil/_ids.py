"""Ids for rows, as the galleries that are written in Python take them."""

from collections.abc import Iterable, Sequence, Set

from faceveil._core import _visible_id, canonical_id
from faceveil._types import Error


def canonical_ids(ids: Sequence[str], rows: int | None = None, *, new: bool = False) -> list[str]:
    if isinstance(ids, str):
        raise TypeError("give a list of ids, not one string")
    if isinstance(ids, Set):
        raise TypeError("give a list of ids, not a set, which has no order")
    if rows is not None and len(ids) != rows:
        raise Error(f"there are {rows} rows, but {len(ids)} ids")
    names: list[str] = []
    try:
        for id in ids:
            names.append(canonical_id(id, new=new))
    except Error as error:
        raise Error(f"row {len(names)}: {error}") from None
    return names


def with_twins(names: Iterable[str], stored: Iterable[str]) -> list[str]:
    """The stored ids that are one of `names`, or look just like one."""
    wanted = set(names)
    return [id for id in stored if id in wanted or (not id.isascii() and _visible_id(id) in wanted)]


def first_unknown(names: Iterable[str], found: Iterable[str]) -> str | None:
    """Of `names`, given what `with_twins` has found for them."""
    known = {form for id in found for form in (id, _visible_id(id))}
    return next((name for name in names if name not in known), None)
