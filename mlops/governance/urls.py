from django.urls import path

from mlops.governance.views import monitoring, registry

app_name = "governance"
urlpatterns = [
    path("", monitoring.overview, name="overview"),
    path("audit/", monitoring.audit, name="audit"),
    path("drift/", monitoring.drift, name="drift"),
    path("drift/<uuid:alert>/acknowledge/", monitoring.acknowledge, name="acknowledge"),
    path("thresholds/", registry.thresholds, name="thresholds"),
    path("roll-back/", registry.roll_back, name="roll-back"),
    path("versions/", registry.registry, name="versions"),
    path("versions/import/", registry.import_file, name="import"),
    path("versions/<uuid:version>/", registry.detail, name="version"),
    path("versions/<uuid:version>/check/", registry.check, name="check"),
    path("versions/<uuid:version>/shadow/", registry.switch_shadow, name="shadow"),
    path("versions/<uuid:version>/export/", registry.export, name="export"),
]
