from django.urls import include, path

from cmweb.runs import comparison_views, views

app_name = "runs"
pages = [
    path("", views.result, name="result"),
    path("decline/", views.decline, name="decline"),
    path("tables/", comparison_views.tables, name="tables"),
    path("tables/<int:position>/", comparison_views.table, name="table"),
    path("not-kept/", comparison_views.not_kept, name="not-kept"),
    path("regression/", comparison_views.regression, name="regression"),
    path("risk/", comparison_views.risk, name="risk"),
    path("methods/", comparison_views.variants, name="variants"),
]
urlpatterns = [path("submissions/<int:submission_id>/result/", include(pages))]
