from django.urls import include, path

from . import views

of_an_upload = [
    path("", views.confirm_upload, name="confirm-upload"),
    path("progress/", views.progress, name="upload-progress"),
    path("discard/", views.discard, name="discard-upload"),
    path("problems.csv", views.problems, name="upload-problems"),
]
urlpatterns = [
    path("trials/<uuid:trial_id>/upload/", views.upload, name="upload"),
    path("trials/<uuid:trial_id>/upload/<uuid:upload_id>/", include(of_an_upload)),
]
