from django.urls import path
from django.views.generic import RedirectView

urlpatterns = [path("trials/<uuid:trial_id>/design/", RedirectView.as_view(url="/"), name="design")]
