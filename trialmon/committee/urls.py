from django.urls import include, path

from . import views

of_a_trial = [
    path("", views.reviews, name="reviews"),
    path("release/<uuid:look_id>/", views.release, name="release"),
    path("<uuid:review_id>/", views.review, name="review"),
    path("<uuid:review_id>.pdf", views.review_pdf, name="review-pdf"),
    path("minutes/<uuid:minutes_id>/", views.minutes, name="minutes"),
]
urlpatterns = [path("trials/<uuid:trial_id>/committee/", include(of_a_trial))]
