from django.urls import path
from django.views.generic import RedirectView

urlpatterns = [path("workbench/", RedirectView.as_view(url="/"), name="workbench")]
