"""Options that several commands share."""

import json
from collections.abc import Callable
from typing import Any

import rich_click as click

import jaxod


def _fields(context: Any, parameter: Any, given: tuple[str, ...]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for each in given:
        name, equals, text = (part.strip() for part in each.partition("="))
        if not (name and equals):
            raise jaxod.InputError(f"--request is {each!r}. Write it as in reasoning_effort=low.")
        try:
            value = json.loads(text)
        except ValueError as error:
            if text.startswith(("{", "[")):
                raise jaxod.InputError(f"--request {name} is not JSON: {error}.") from None
            value = {"True": True, "False": False}.get(text, text)
        if fields.setdefault(name, value) is not value and fields[name] != value:
            raise jaxod.InputError(f"--request gives {name} two values. Keep one.")
    return fields


request_option: Callable[..., Any] = click.option(
    "--request",
    multiple=True,
    metavar="FIELD=VALUE",
    callback=_fields,
    help="A further field for each request, as text or JSON. Repeatable.",
)
