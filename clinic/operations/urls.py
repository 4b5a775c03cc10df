from django.urls import path

from clinic.operations.views import probes, recovery_key, system

app_name = "operations"
urlpatterns = [
    path("healthz", probes.health, name="health"),
    path("readyz", probes.ready, name="ready"),
    path("metrics", probes.metrics, name="metrics"),
    path("certificate/", probes.certificate, name="certificate"),
    path("system/", system.system, name="system"),
    path("system/jobs/<uuid:job>/retry/", system.retry, name="retry"),
    path("system/backup/", system.back_up, name="back-up"),
    path("system/backup/download/", system.download, name="download"),
    path("system/recovery-key/", recovery_key.recovery_key, name="recovery-key"),
]
