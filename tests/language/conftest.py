from functools import cache

import pytest


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Gives the folder of a tiny random model of an architecture."""
    from tests.language.tiny_models import save_model

    @cache
    def folder(architecture="gpt2", **options):
        return save_model(tmp_path_factory.mktemp(architecture), architecture, **options)

    return folder


@pytest.fixture(scope="module")
def model(tiny):
    from gridlens.language.model import LanguageModel

    return LanguageModel(tiny(), device="cpu", join="exact")


@pytest.fixture(scope="module")
def plain(tiny):
    from tests.language.tiny_models import Plain

    return Plain(tiny())
