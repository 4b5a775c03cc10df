from django.urls import include, path

from clinic.web import views

urlpatterns = [
    path("api/v1/", include("clinic.api_urls")),  # first: patterns are tried in order, and its calls are the briefest
    path("", views.home, name="home"),
    path("", include("clinic.accounts.urls")),
    path("", include("patients.urls")),
    path("", include("predictions.urls")),
    path("", include("patients.imports.urls")),
    path("", include("patients.sharing.urls")),
    path("", include("predictions.interop.urls")),
    path("", include("clinic.audit.urls")),
    path("", include("clinic.operations.urls")),
    path("models/", include("mlops.governance.urls")),
    path("jobs/", include("clinic.jobs.urls")),
    path("lab/", include("mlops.lab.urls")),
]
