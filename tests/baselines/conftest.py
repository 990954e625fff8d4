import pytest

from spanmill.dataset.formats import write_examples


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """The folder of a tiny random encoder."""
    import torch
    from tiny_reading import save_tiny_encoder

    torch.set_num_threads(1)  # Test processes share the cores, and threads that wait for each other crawl.
    folder = tmp_path_factory.mktemp("encoders") / "tiny-bert"
    save_tiny_encoder(folder)
    return str(folder)


@pytest.fixture
def splits(tmp_path):
    """A folder laid out like a release."""
    from tiny_reading import lists

    for seed, (name, count) in enumerate({"train": 16, "valid": 4, "test": 6}.items()):
        write_examples(lists(count, seed), tmp_path / "1.0" / f"{name}.json")
    return tmp_path / "1.0"


@pytest.fixture(scope="session")
def from_hub(lacking):
    """Downloads a model's tokenizer, or with `weights` all of it, and returns its name."""
    from transformers import AutoModel, AutoTokenizer

    def fetch(name, weights=False):
        try:
            (AutoModel if weights else AutoTokenizer).from_pretrained(name)
        except OSError:
            lacking(f"{name} cannot be downloaded")
        return name

    return fetch
