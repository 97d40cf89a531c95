"""One attempt at an email or a webhook. These run in threads, and touch no database."""

import base64
import hmac
import smtplib
import socket
import threading
import time
from contextlib import closing, suppress
from enum import Enum
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit

from django.conf import settings
from django.core.mail import EmailMessage, get_connection

from .models import Email, Post

TIMEOUT_SECONDS = 10
_TRY_LATER = {HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_EARLY, HTTPStatus.TOO_MANY_REQUESTS}


class Outcome(Enum):
    SENT = "it was sent"
    PUT_OFF = "it was put off, and will be tried again"
    #: The fault is not this message's, so the next would fare no better.
    UNREACHABLE = "the server could not be used, and will be tried again"
    REFUSED = "it was refused for good"


def send_email(email: Email) -> Outcome:
    headers = {"Message-ID": f"<{email.public_id}@{urlsplit(settings.SITE_URL).hostname}>"}
    try:
        if email.to:
            EmailMessage(email.subject, email.body, to=[email.to], headers=headers).send()
        else:
            with get_connection():
                pass
    except smtplib.SMTPRecipientsRefused as error:
        return _of_reply(min(code for code, _ in error.recipients.values()))
    except smtplib.SMTPDataError as error:
        return _of_reply(error.smtp_code)
    except OSError:
        # Also a refused password or sender, which the operator can mend.
        return Outcome.UNREACHABLE
    except ValueError:
        return Outcome.REFUSED
    return Outcome.SENT


def _of_reply(code: int) -> Outcome:
    return Outcome.REFUSED if code >= 500 else Outcome.PUT_OFF


def signed_headers(post: Post) -> dict[str, str]:
    """As the Standard Webhooks specification has them. Each attempt is stamped afresh."""
    name, stamp = f"msg_{post.public_id.hex}", str(int(time.time()))
    key = base64.b64decode(post.webhook.secret)
    digest = hmac.digest(key, f"{name}.{stamp}.{post.body}".encode(), "sha256")
    return {
        "Content-Type": "application/json",
        "User-Agent": "trialmon",
        "webhook-id": name,
        "webhook-timestamp": stamp,
        "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
    }


def _hang_up(connection: HTTPConnection) -> None:
    if line := connection.sock:
        with suppress(OSError):
            line.shutdown(socket.SHUT_RDWR)


def post_to(url: str, body: bytes, headers: dict[str, str]) -> int:
    """The answer's status. http.client follows no redirect and takes no proxy from anywhere."""
    parts = urlsplit(url)
    kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
    target = url.removeprefix(f"{parts.scheme}://{parts.netloc}") or "/"
    with closing(kind(parts.netloc, timeout=TIMEOUT_SECONDS)) as connection:
        connection.connect()
        # A socket's timeout starts again at each byte, so a trickling answer would never end.
        deadline = threading.Timer(TIMEOUT_SECONDS, _hang_up, [connection])
        deadline.start()
        try:
            connection.request("POST", target, body, headers)
            with connection.getresponse() as answer:
                return answer.status
        finally:
            deadline.cancel()


def send_post(post: Post) -> Outcome:
    try:
        status = post_to(post.webhook.url, post.body.encode(), signed_headers(post))
    except (OSError, HTTPException):
        return Outcome.UNREACHABLE
    if 200 <= status < 300:
        return Outcome.SENT
    return Outcome.PUT_OFF if status >= 500 or status in _TRY_LATER else Outcome.REFUSED
