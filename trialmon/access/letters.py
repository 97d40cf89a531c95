"""Emails about an account. They join the alerts' queue, so no page waits for a mail server."""

from django.dispatch import Signal

from .models import User

#: Sent with `user`, `subject` and `text`.
letter_written = Signal()


def write_to(user: User, subject: str, text: str) -> None:
    letter_written.send(User, user=user, subject=subject, text=text)


def tell_of_change(user: User, change: str) -> None:
    advice = "If you did not expect this, tell whoever runs the server at once."
    write_to(user, change, f"{change}.\n\n{advice}")
