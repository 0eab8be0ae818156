from django.urls import path

from cmweb.ledger import views

app_name = "ledger"
urlpatterns = [path("series/<slug:slug>/ledger/", views.series_ledger, name="series")]
