from typing import Any, ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(email=(username or "").lower())

    def create_user(self, email: str, password: str | None = None, **fields: Any) -> "User":
        user = self.model(email=email.lower(), **fields)
        user.set_password(password)
        user.save()
        return user

    # Whoever runs the server gets an ordinary account: only a role in a trial gives sight of it.
    create_superuser = create_user


class User(AbstractBaseUser):
    email = models.EmailField(unique=True)
    is_active = models.BooleanField(default=True)
    #: Looks after the server. This gives no sight of any trial.
    is_administrator = models.BooleanField(default=False)

    USERNAME_FIELD = "email"
    objects: ClassVar[UserManager] = UserManager()
