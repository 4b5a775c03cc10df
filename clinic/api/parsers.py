import json
from decimal import Decimal
from typing import IO, Any

from django.utils.translation import gettext as _
from rest_framework.exceptions import ParseError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import JSONParser
from rest_framework.request import Request
from rest_framework.utils.json import strict_constant


class ExactJSONParser(JSONParser):
    """Keeps a number's digits as they were sent, and refuses a key that is sent twice."""

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        try:
            return json.loads(
                stream.read(), parse_float=Decimal, parse_constant=strict_constant, object_pairs_hook=_unrepeated
            )
        except ValueError as error:
            raise ParseError(_("The body is not JSON: %(reason)s") % {"reason": error}) from None
        except RecursionError, ArithmeticError:
            raise ParseError(_("The body is nested too deeply, or holds a number that is too large.")) from None


def _unrepeated(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        last = {key: place for place, (key, _value) in enumerate(pairs)}
        key = next(key for place, (key, _value) in enumerate(pairs) if last[key] != place)
        raise ParseError(_("The key %(key)s is sent twice.") % {"key": ascii(key[:60])})
    return found


class AlwaysJson(DefaultContentNegotiation):
    """Where there is one kind of answer, reading the Accept header is wasted time."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        if len(renderers) == 1:
            return renderers[0], renderers[0].media_type
        return super().select_renderer(request, renderers, format_suffix)
