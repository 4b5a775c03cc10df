from django.urls import path, re_path
from rest_framework.routers import SimpleRouter

from clinic.api import token_pages, views
from mlops.api.training import DataSets, TrainingRuns
from patients.api.diagnoses import Diagnoses
from patients.api.patients import Patients, Search
from patients.api.results import Results
from patients.api.visits import Visits
from predictions.api.care import PatientCare
from predictions.api.orders import Orders
from predictions.api.score import Scoring
from predictions.api.screenings import Screenings
from predictions.api.versions import Versions

_router = SimpleRouter(use_regex_path=False)
for _name, _resource in {
    "patients": Patients,
    "visits": Visits,
    "screenings": Screenings,
    "orders": Orders,
    "results": Results,
    "diagnoses": Diagnoses,
    "model-versions": Versions,
    "data-sets": DataSets,
    "training-runs": TrainingRuns,
}.items():
    _router.register(_name, _resource, basename=_name)

app_name = "api"
urlpatterns = [
    path("score/", Scoring.as_view(), name="score"),
    path("me/", views.Me.as_view(), name="me"),
    *_router.urls,
    path("patients/search/", Search.as_view({"post": "search"}, basename="patients"), name="search"),
    path("patients/<uuid:id>/care/", PatientCare.as_view(), name="care"),
    path("", views.docs, name="root"),
    path("docs/", views.docs, name="docs"),
    path("schema/", views.schema, name="schema"),
    path("tokens/", token_pages.own_tokens, name="tokens"),
    path("tokens/<uuid:token>/revoke/", token_pages.revoke_token, name="revoke-token"),
    re_path("(?P<address>(?s:.+))", views.Unknown.as_view(), name="unknown"),
]
