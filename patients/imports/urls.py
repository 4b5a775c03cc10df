from django.urls import path

from patients.imports import views

app_name = "imports"
urlpatterns = [
    path("imports/", views.start, name="start"),
    path("imports/template.<suffix>", views.blank_register, name="template"),
    path("imports/<uuid:run>/", views.detail, name="detail"),
    path("imports/<uuid:run>/columns/", views.columns, name="columns"),
    path("imports/<uuid:run>/commit/", views.commit, name="commit"),
    path("imports/<uuid:run>/discard/", views.discard, name="discard"),
    path("imports/<uuid:run>/undo/", views.undo, name="undo"),
    path("imports/<uuid:run>/refused.<suffix>", views.refused_rows, name="refused"),
    path("export/", views.export, name="export"),
]
