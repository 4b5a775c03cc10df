from django.urls import path

from mlops.lab.views import comparison, data_sets, runs, validations

app_name = "lab"
urlpatterns = [
    path("", data_sets.home, name="home"),
    path("upload/", data_sets.upload, name="upload"),
    path("data/<uuid:data_set>/", data_sets.detail, name="data-set"),
    path("data/<uuid:data_set>/columns/", data_sets.columns, name="columns"),
    path("data/<uuid:data_set>/profile/", data_sets.profile, name="profile"),
    path("data/<uuid:data_set>/copy/", data_sets.copy, name="copy"),
    path("data/<uuid:data_set>/delete/", data_sets.delete, name="delete"),
    path("data/<uuid:data_set>/train/", runs.choose_recipes, name="train"),
    path("data/<uuid:data_set>/compose/", runs.compose, name="compose"),
    path("data/<uuid:data_set>/cancel/", runs.cancel_all, name="cancel-all"),
    path("data/<uuid:data_set>/compare/", comparison.compare, name="compare"),
    path("runs/<uuid:run>/", runs.detail, name="run"),
    path("runs/<uuid:run>/candidate/", runs.make_candidate, name="candidate"),
    path("runs/<uuid:run>/validate/", validations.of_run, name="validate-run"),
    path("versions/<uuid:version>/validate/", validations.of_version, name="validate-version"),
    path("versions/<uuid:version>/card/", validations.card, name="card"),
    path("validations/<uuid:validation>/", validations.detail, name="validation"),
]
