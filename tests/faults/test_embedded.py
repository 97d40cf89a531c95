"""Faults on SQLite and the embedded broker."""

import pytest

from tests.faults.on_any_stack import Faults
from tests.faults.rig import Rig

pytestmark = pytest.mark.stack


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("embedded")) as rig:
        rig.set_up()
        yield rig


class TestFaults(Faults):
    pass
