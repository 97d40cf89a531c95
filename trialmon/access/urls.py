from django.conf import settings
from django.contrib.auth import views
from django.urls import path, reverse_lazy

from .passwords import ResetForm

urlpatterns = [
    path(
        "sign-in/",
        views.LoginView.as_view(template_name="access/sign_in.html"),
        name="sign-in",
    ),
    path("sign-out/", views.LogoutView.as_view(), name="sign-out"),
    path(
        "password/",
        views.PasswordResetView.as_view(
            form_class=ResetForm,
            template_name="access/reset.html",
            email_template_name="access/reset_email.txt",
            subject_template_name="access/reset_subject.txt",
            extra_email_context={"site_url": settings.SITE_URL},
            success_url=reverse_lazy("password-sent"),
        ),
        name="reset-password",
    ),
    path(
        "password/sent/",
        views.PasswordResetDoneView.as_view(template_name="access/reset_sent.html"),
        name="password-sent",
    ),
    path(
        "password/<uidb64>/<token>/",
        views.PasswordResetConfirmView.as_view(
            template_name="access/choose_password.html",
            post_reset_login=True,
            success_url=reverse_lazy("home"),
        ),
        name="choose-password",
    ),
]
