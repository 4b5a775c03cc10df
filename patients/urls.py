from django.urls import path

from patients.views import alerts, chart, merging, orders, outreach, registration, results, search, steps, visits

app_name = "patients"
urlpatterns = [
    path("patients/", search.search, name="search"),
    path("patients/new/", registration.register, name="register"),
    path("patients/duplicates/", merging.duplicates, name="duplicates"),
    path("patients/<uuid:patient>/", chart.chart, name="chart"),
    path("patients/<uuid:patient>/history/", chart.history, name="history"),
    path("patients/<uuid:patient>/card/", chart.card, name="card"),
    path("patients/<uuid:patient>/edit/", registration.edit, name="edit"),
    path("patients/<uuid:patient>/merge/", merging.choose, name="choose-merge"),
    path("patients/<uuid:patient>/merge/<uuid:other>/", merging.merge, name="merge"),
    path("patients/<uuid:patient>/vitals/", visits.enter, name="vitals"),
    path("patients/<uuid:patient>/alerts/", alerts.act, name="act-on-alerts"),
    path("patients/<uuid:patient>/order/", orders.place, name="order"),
    path("patients/<uuid:patient>/result/<str:test>/", results.enter_unordered, name="unordered-result"),
    path("visits/<uuid:visit>/", visits.show, name="visit"),
    path("visits/<uuid:visit>/correct/", visits.correct, name="correct-visit"),
    path("visits/<uuid:visit>/void/", visits.void, name="void-visit"),
    path("orders/<uuid:order>/result/", results.enter, name="enter-result"),
    path("orders/<uuid:order>/close/", orders.close, name="close-order"),
    path("orders/<uuid:order>/instructions/", orders.instructions, name="instructions"),
    path("results/<uuid:result>/", results.show, name="result"),
    path("results/<uuid:result>/correct/", results.correct, name="correct-result"),
    path("results/<uuid:result>/void/", results.void, name="void-result"),
    path("diagnoses/<uuid:diagnosis>/step/", steps.record, name="care-step"),
    path("diagnoses/<uuid:diagnosis>/withdraw/", steps.withdraw, name="withdraw-diagnosis"),
    path("steps/<uuid:step>/undo/", steps.undo, name="undo-step"),
    path("outreach/", outreach.enter, name="outreach"),
    path("outreach/register/", outreach.blank_register, name="blank-register"),
    path("facilities/<uuid:facility>/limits/", alerts.limits, name="alert-limits"),
]
