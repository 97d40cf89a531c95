from tests.server.conftest import workers

__all__ = ["workers"]
