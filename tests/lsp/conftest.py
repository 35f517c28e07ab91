import pytest
from editor.conftest import shop  # noqa: F401
from lsp_client import Editor


@pytest.fixture
def editor(shop):  # noqa: F811
    with Editor(shop.path) as started:
        yield started
