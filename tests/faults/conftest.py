import pytest

pytest.register_assert_rewrite("tests.faults.on_any_stack", "tests.faults.trial")


@pytest.fixture
def rig(shared_rig):
    """The module's installation. Its logs are shown if the test fails."""
    shared_rig.mend()
    yield shared_rig
    for file in shared_rig.folder.glob("*.log"):
        print(f"--- {file.name}\n{file.read_text()[-3000:]}")
