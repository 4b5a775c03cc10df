from django.urls import path

from clinic.audit import views

app_name = "audit"
urlpatterns = [
    path("audit/", views.events, name="events"),
    path("verification/", views.verification, name="verification"),
]
