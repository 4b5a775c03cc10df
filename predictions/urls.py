from django.urls import path

from predictions.views import dashboard, decisions, lists, model_card, paper, risk

app_name = "predictions"
urlpatterns = [
    path("waiting/", lists.waiting, name="waiting"),
    path("waiting/own/", lists.own_entries, name="own-entries"),
    path("waiting/<slug:name>/", lists.whole_list, name="whole-list"),
    path("recall/", lists.recall, name="recall"),
    path("dashboard/", dashboard.dashboard, name="dashboard"),
    path("dashboard/csv/", dashboard.download, name="dashboard-csv"),
    path("dashboard/return/", dashboard.monthly_return, name="monthly-return"),
    path("patients/<uuid:patient>/call/", lists.call, name="call"),
    path("patients/<uuid:patient>/review/", decisions.review, name="review"),
    path("patients/<uuid:patient>/diagnose/", decisions.diagnose, name="diagnose"),
    path("patients/<uuid:patient>/score-again/", risk.score_again, name="score-again"),
    path("patients/<uuid:patient>/slip/", paper.slip, name="slip"),
    path("patients/<uuid:patient>/referral/", paper.referral, name="referral"),
    path("patients/<uuid:patient>/report/", paper.report, name="report"),
    path("visits/<uuid:visit>/outcome/", risk.outcome, name="outcome"),
    path("visits/<uuid:visit>/try/", risk.try_values, name="try"),
    path("model/", model_card.model_card, name="active-model"),
    path("model/<uuid:version>/", model_card.model_card, name="model"),
]
