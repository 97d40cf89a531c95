"""A running installation with a mail server, a statistician, and gates to stop it at."""

import email
import email.policy
from contextlib import contextmanager, suppress

import psutil
from aiosmtpd.controller import Controller
from django.conf import settings

from tests.installation import Installation
from tests.over_http import Statistician
from tests.scripting import Script
from tests.services import free_port, is_alive, until

#: The worker for designs runs only where a test asks for it, which spares the processor.
PARTS = {
    "looks": ["worker", "--queues", "looks"],
    "others": ["worker", "--queues", *sorted(settings.QUEUES.keys() - {"looks", "designs"})],
    "sweeper": ["sweep"],
}


class MailServer:
    def __init__(self):
        self.port, self.messages, self.controller = free_port(), [], None

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.SMTP))
        return "250 OK"

    def start(self):
        self.controller = Controller(self, "127.0.0.1", self.port, ready_timeout=120)
        self.controller.start()

    def stop(self):
        if self.controller:
            self.controller.stop()
            self.controller = None

    def about(self, text):
        """The ids of the messages that hold this. One that was sent again keeps its id."""
        return {each["Message-ID"] for each in self.messages if text in each.get_content()}


class Rig(Installation):
    def __init__(self, folder, postgres=None, redis=None):
        self.postgres, self.redis, self.mail = postgres, redis, MailServer()
        self.gates = folder / "gates"
        super().__init__(
            folder,
            DJANGO_SETTINGS_MODULE="tests.faults.settings",
            TEST_GATES=str(self.gates),
            EMAIL_URL=f"smtp://127.0.0.1:{self.mail.port}",
            TRIALMON_LEASE_SECONDS="3",
            # So that a plugin which waits at a gate is not taken to hang.
            TRIALMON_PLUGIN_SECONDS="600",
            **({"DATABASE_URL": postgres.url(), "REDIS_URL": redis.url} if postgres else {}),
        )

    def set_up(self):
        self.gates.mkdir()
        self.migrate_and_add_a_statistician()
        self.mend()
        self.script, self.browser = Script(self), Statistician(self)

    def __exit__(self, *_):
        super().__exit__()
        self.mail.stop()

    def mend(self):
        """Opens every gate, and starts each part that was stopped."""
        for file in self.gates.iterdir():
            file.unlink()
        if not self.mail.controller:
            self.mail.start()
        for name in PARTS.keys() - self.parts.keys():
            self.start(name, *PARTS[name])
        if "web" not in self.parts:
            self.start_web()

    def restart(self, name, **variables):
        self.kill(name)
        self.start(name, *PARTS[name], **variables)

    def part_of(self, process):
        return next(name for name in self.parts if process in self.processes(name))

    def shut(self, gate):
        (self.gates / gate).touch()

    def open(self, gate):
        (self.gates / gate).unlink()

    def marks(self, name):
        return [int(each.name.split("@")[1]) for each in self.gates.glob(f"{name}@*")]

    def waiting_at(self, gate):
        """A live process that has stopped there."""

        def waiting():
            for pid in self.marks(gate):
                with suppress(psutil.NoSuchProcess):
                    if is_alive(process := psutil.Process(pid)):
                        return process

        return until(waiting, f'a process to reach "{gate}"')

    def _limit_files(self, size):
        # Twice, for a process that began meanwhile with its parent's old limit.
        for name in [*self.parts] * 2:
            for each in self.processes(name):
                with suppress(psutil.NoSuchProcess):
                    each.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

    @contextmanager
    def full_disk(self):
        """No process of trialmon or of PostgreSQL can write a byte to a file, even to its log."""
        self._limit_files(0)
        if self.postgres:
            self.postgres.fill_its_disk()
        try:
            yield
        finally:
            self._limit_files(psutil.RLIM_INFINITY)
            if self.postgres:
                # It stops when it cannot write its log, and waits for its operator.
                self.postgres.crash()
                self.postgres.start()
