from django.urls import path

from . import views

urlpatterns = [
    path("workbench/", views.index, name="workbench"),
    path("workbench/<slug:slug>/", views.question, name="workbench-question"),
    path("workbench/<slug:slug>/answer/", views.answer, name="workbench-answer"),
]
