from django.urls import include, path

from . import views

of_a_protocol = [
    path("edit/", views.edit_protocol, name="edit-protocol"),
    path("amendments/<int:number>/", views.amendment, name="amendment"),
]
urlpatterns = [
    path("trials/new/", views.new_trial, name="new-trial"),
    path("trials/<uuid:trial_id>/protocol/", include(of_a_protocol)),
    path("editor/error-rates/<uuid:sketch_id>/", views.error_rates, name="editor-error-rates"),
]
