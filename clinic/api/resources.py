"""A kind of record: its list, its single rows and its writes."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer
from rest_framework.utils.urls import replace_query_param
from rest_framework.viewsets import ViewSetMixin

from clinic.accounts import access
from clinic.api import idempotency, paging
from clinic.api.base import ApiView
from clinic.api.inputs import Input
from clinic.audit import services as audit


class Resource(ViewSetMixin, ApiView):
    shown_as: type[Serializer[Any]]
    query: type[paging.PageQuery] = paging.PageQuery
    id_field = "uuid"
    lookup_url_kwarg = "id"
    lookup_value_converter = "uuid"
    basename: str
    sent: Any = None  # the body of a write

    @classmethod
    def as_view(cls, actions: Any = None, **options: Any) -> Any:
        return access.public(super().as_view(actions, **options))

    def rows(self) -> QuerySet[Any]:
        """All that this user may see."""
        raise NotImplementedError

    def listed(self, filters: dict[str, Any]) -> QuerySet[Any]:
        return self.rows().filter(**filters)

    def days(self, filters: dict[str, Any]) -> paging.Days | None:
        """For a list in order of date. Takes its own filters out."""
        return None

    def prepare(self, rows: Sequence[Any]) -> None:
        """Load whatever else the rows need to be shown, in a fixed number of queries."""

    def find(self, id_: UUID | None = None) -> Any:
        """The row in the address. Of several with one id, which are corrections, the last."""
        found = self.rows().filter(**{self.id_field: id_ or self.kwargs["id"]})
        if not (rows := list(found.order_by())):
            raise Http404
        return max(rows, key=lambda row: row.pk)

    def show(self, rows: Sequence[Any]) -> Any:
        """Every answer passes here, so every patient shown is audited."""
        self.prepare(rows)
        if patients := dict.fromkeys(row.patient_uuid for row in rows if hasattr(row, "patient_uuid")):
            audit.note_each(self.user, "api.read", patients, what=self.basename)
        return self.shown_as(rows, many=True, context={"user": self.user}).data

    def list(self, request: Request) -> Response:
        query = self.query(data=request.query_params, context={"user": self.user})
        query.is_valid(raise_exception=True)
        filters = dict(query.validated_data)
        limit, cursor = filters.pop("limit"), filters.pop("cursor", None)
        days = self.days(filters)
        rows, cursor = paging.page(self.listed(filters), limit, cursor, days)
        # With no host: behind a proxy, only the client knows the address that it reached.
        following = cursor and replace_query_param(request.get_full_path(), "cursor", cursor)
        return Response({"results": self.show(rows), "next": following})

    def retrieve(self, request: Request, **_: UUID) -> Response:
        return Response(self.show([self.find()])[0])


def writes(takes: type[Input]) -> Callable[[Callable[[Any, dict[str, Any]], Any]], Any]:
    """Makes an endpoint of a method that takes the checked body and returns the row that it wrote."""

    def decorate(method: Callable[[Any, dict[str, Any]], Any]) -> Any:
        @wraps(method)
        def endpoint(view: Resource, request: Request, **_: UUID) -> Response:
            body, view.sent = request.body, request.data  # read before the lock is taken: a client may be slow

            def write() -> UUID:
                checked = takes(data=view.sent, context={"user": view.user})
                checked.is_valid(raise_exception=True)
                return UUID(str(getattr(method(view, dict(checked.validated_data)), view.id_field)))

            with transaction.atomic():
                id_, is_repeat = idempotency.once(request, body, write)
                response = Response(view.show([view.find(id_)])[0])
            if view.action == "create":
                response.status_code, response["Location"] = 201, f"{request.path}{id_}/"
            if is_repeat:
                response["Idempotent-Replayed"] = "true"
            return response

        vars(endpoint)["takes"] = takes
        return endpoint

    return decorate
