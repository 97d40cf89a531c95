from django.contrib.auth import views
from django.urls import path

from . import account, idle, passwords, signing_in

urlpatterns = [
    path("sign-in/", signing_in.SignIn.as_view(), name="sign-in"),
    path("sign-in/code/", signing_in.ask_for_code, name="sign-in-code"),
    path("sign-out/", views.LogoutView.as_view(), name="sign-out"),
    path("signed-in/", idle.who, name="signed-in"),
    path("password/", passwords.reset, name="reset-password"),
    path(
        "password/sent/",
        views.PasswordResetDoneView.as_view(template_name="access/reset_sent.html"),
        name="password-sent",
    ),
    path("password/<uidb64>/<token>/", passwords.ChoosePassword.as_view(), name="choose-password"),
    path("account/", account.account, name="account"),
    path("account/password/", account.change_password, name="change-password"),
    path("account/second-factor/", account.set_up_second_factor, name="set-up-second-factor"),
    path("account/second-factor/codes/", account.new_recovery_codes, name="new-recovery-codes"),
    path(
        "account/second-factor/remove/", account.remove_second_factor, name="remove-second-factor"
    ),
]
