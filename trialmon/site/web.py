"""The web server. `python -m trialmon.site.web FD` is one more process on a parent's socket."""

import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from django.core.wsgi import get_wsgi_application
from waitress.server import create_server

from trialmon_analyses.text import MAX_FILE_BYTES

from .start import load_for_good, set_up
from .supervising import end_with_parent, stop_signal


@contextmanager
def answering(listener: socket.socket) -> Iterator[None]:
    load_for_good("trialmon.site.urls")
    server = create_server(
        get_wsgi_application(),
        sockets=[listener],
        threads=8,
        connection_limit=500,
        asyncore_use_poll=True,
        ident="trialmon",
        max_request_body_size=MAX_FILE_BYTES + 1_000_000,
        # The first middleware does it, and knows a proxy by its network.
        clear_untrusted_proxy_headers=False,
    )
    threading.Thread(target=server.run, daemon=True).start()
    try:
        yield
    finally:
        # Requests under way get five seconds to finish.
        server.task_dispatcher.shutdown()


if __name__ == "__main__":
    end_with_parent()
    set_up()
    with answering(socket.socket(fileno=int(sys.argv[1]))):
        stop_signal().wait()
