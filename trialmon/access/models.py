from typing import Any, ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.utils.crypto import salted_hmac


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(email=(username or "").lower())

    def create_user(self, email: str, password: str | None = None, **fields: Any) -> "User":
        user = self.model(email=email.lower(), **fields)
        user.set_password(password)
        user.save()
        return user

    def create_superuser(self, email: str, password: str | None = None) -> "User":
        return self.create_user(email, password, is_administrator=True)


class User(AbstractBaseUser):
    email = models.EmailField(unique=True)
    is_active = models.BooleanField(default=True)
    #: Looks after the server. This gives no sight of any trial.
    is_administrator = models.BooleanField(default=False)
    second_factor_since = models.DateTimeField(null=True)

    USERNAME_FIELD = "email"
    objects: ClassVar[UserManager] = UserManager()

    @property
    def has_second_factor(self) -> bool:
        return self.second_factor_since is not None

    def get_session_auth_hash(self) -> str:
        """A change of second factor ends other sessions, so every session has passed it."""
        since = self.second_factor_since and self.second_factor_since.timestamp()
        state = f"{super().get_session_auth_hash()} {since}"
        return salted_hmac("session", state, algorithm="sha256").hexdigest()


class Tally(models.Model):
    """The tries that one account or address has made against one limit."""

    key = models.CharField(max_length=64, primary_key=True)
    tries = models.PositiveIntegerField(default=0)
    until = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"{self.tries} until {self.until}"
