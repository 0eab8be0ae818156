from django.urls import path

from cmweb.activity import views

app_name = "activity"
urlpatterns = [
    path("activity/", views.log, name="log"),
    path("activity/export.csv", views.download, {"kind": "csv"}, name="export"),
    path("activity/export.jsonl", views.download, {"kind": "jsonl"}, name="export-exact"),
    path("activity/verify/", views.verify, name="verify"),
]
