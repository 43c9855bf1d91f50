"""Model files, from a folder or the Hugging Face hub."""

from pathlib import Path

from memory.errors import Unavailable


def model_file(model: str, name: str) -> Path:
    """A file that was fetched once is used as it is, so later starts need no network."""
    if Path(model).is_dir():
        if not (path := Path(model, name)).is_file():
            raise Unavailable(f"The model folder {model} has no {name}.")
        return path

    import huggingface_hub

    try:
        cached = huggingface_hub.try_to_load_from_cache(model, name)
        return Path(
            cached if isinstance(cached, str) else huggingface_hub.hf_hub_download(model, name)
        )
    except Exception as error:  # The hub's errors share no base class.
        raise Unavailable(
            f"Cannot fetch {name} of the model {model!r} ({type(error).__name__}). Check the name, "
            "and run `memory-steward fetch-model` where the hub can be reached."
        ) from error
