from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from patients.tables.writing import csv_bytes, in_blocks
from predictions.dashboard import BANDS, COLUMNS, GROUPINGS, grouped, overall
from predictions.forms.filters import DashboardFilter, ReturnFilter


@requires(Permission.VIEW_TOTALS)
def dashboard(request: Request) -> HttpResponse:
    form = DashboardFilter(request.GET.dict(), request.user)
    by = form.cleaned_data["by"] if form.is_valid() else "month"
    groups = grouped(form.counts(), by)
    context = {
        "form": form,
        "groups": groups,
        "total": overall(groups),
        "columns": COLUMNS.values(),
        "by": GROUPINGS[by],
    }
    return render(
        request, "predictions/dashboard.html", context | {"legend": [(name, COLUMNS[name]) for name in BANDS]}
    )


@requires(Permission.VIEW_TOTALS)
def download(request: Request) -> HttpResponse:
    form = DashboardFilter(request.GET.dict(), request.user)
    if not form.is_valid():
        return dashboard(request)
    groups = grouped(form.counts(), form.cleaned_data["by"])
    if "funnel" in request.GET:
        headers = [_("Step"), _("Count"), _("Share of the step before"), _("Lost"), _("Lost as")]
        rows = [[step.name, step.people, step.share, step.lost, step.lost_as] for step in overall(groups).funnel]
    else:
        headers = [str(name) for name in (GROUPINGS[form.cleaned_data["by"]], *COLUMNS.values())]
        rows = [[group.label, *group.columns] for group in (*groups, overall(groups))]
    cells = [["" if value is None else str(value) for value in row] for row in rows]
    return HttpResponse(
        csv_bytes(headers, in_blocks(cells)),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": 'attachment; filename="screening.csv"'},
    )


@requires(Permission.VIEW_TOTALS)
def monthly_return(request: Request) -> HttpResponse:
    form = ReturnFilter(request.GET.dict(), request.user)
    groups = grouped(form.counts(), "sex", "age_band")
    chosen = form.cleaned_data.get("facility")
    facilities = [facility for facility in form.facilities if chosen in (None, facility.pk)]
    context = {"form": form, "groups": groups, "total": overall(groups), "facilities": facilities}
    return render(request, "predictions/monthly_return.html", context)
