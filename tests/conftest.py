from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of public datasets and their reference fits, which lies beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public datasets are not in ../shared/data")
    return folder
