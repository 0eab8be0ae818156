from django.shortcuts import render
from django.urls import path

app_name = "dashboard"


def blank(request, **kwargs):  # type: ignore  # noqa
    return render(request, "base.html")


urlpatterns = [
    path("", blank, name="home"),
    path("series/", blank, name="series-list"),
    path("series/<slug:slug>/", blank, name="series"),
    path("plans/<int:plan_id>/", blank, name="plan"),
]
