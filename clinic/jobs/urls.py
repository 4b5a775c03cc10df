from django.urls import path

from clinic.jobs import views

app_name = "jobs"
urlpatterns = [path("<uuid:job>/", views.progress, name="progress")]
