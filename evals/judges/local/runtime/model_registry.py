"""Pin, download and locate the local judge's models."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from sluiceway.common.errors import InputError

MODEL_DIRECTORY_VARIABLE = "SLUICEWAY_MODELS"
MODEL_FILES = ("config.json", "tokenizer.json", "model.safetensors")


@dataclass(frozen=True, slots=True)
class PinnedModel:
    """A Hugging Face repository, pinned because the classifiers were fitted to this `revision`."""

    repository: str
    revision: str
    # Layers whose hidden states are output in addition to the last layer's, numbered from 1.
    inner_layers: tuple[int, ...] = ()


ENGLISH_NLI = PinnedModel(
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli", "6f5cf0a2b59cabb106aca4c287eed12e357e90eb"
)
SECOND_STAGE_NLI = PinnedModel(
    "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli",
    "b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7",
    inner_layers=(20,),
)
MULTILINGUAL_NLI = PinnedModel(
    "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli", "8adb042d524ecd5c26d3e3ba0e3fbcf7e2d0864c"
)
RANKING = PinnedModel(
    "cross-encoder/ms-marco-MiniLM-L6-v2", "233902d25c440f23af6f7d6e94d2946bac0bee0a"
)
EMBEDDING = PinnedModel(
    "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
)
MULTILINGUAL_EMBEDDING = PinnedModel(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
)
ENGLISH_MODELS = (ENGLISH_NLI, RANKING, EMBEDDING, SECOND_STAGE_NLI)
ALL_MODELS = (*ENGLISH_MODELS, MULTILINGUAL_NLI, MULTILINGUAL_EMBEDDING)


class ModelUnavailable(InputError):
    """A model's files could not be found, downloaded or read."""


def fetch_english_models() -> None:
    """Fetch the English models now. Multilingual models are fetched for the first Chinese text."""
    for model in ENGLISH_MODELS:
        locate_model(model)


def copy_models(output_directory: Path) -> None:
    """Copy every model into `output_directory`, for a machine that cannot reach Hugging Face."""
    for model in ALL_MODELS:
        source, target = download_model(model), output_directory / model.repository
        target.mkdir(parents=True, exist_ok=True)
        for name in MODEL_FILES:
            Path(shutil.copyfile(source / name, target / f"{name}.partial")).replace(target / name)


def locate_model(model: PinnedModel) -> Path:
    """Return the directory with `model`'s files. Download them unless SLUICEWAY_MODELS is set."""
    if not (root := os.environ.get(MODEL_DIRECTORY_VARIABLE)):
        return download_model(model)
    model_directory = Path(root) / model.repository
    for name in MODEL_FILES:
        if not (model_directory / name).is_file():
            raise ModelUnavailable(
                f"Model file {model_directory / name} is missing. Fill the directory that "
                f"{MODEL_DIRECTORY_VARIABLE} names by running `sluiceway models DIRECTORY`."
            )
    return model_directory


def download_model(model: PinnedModel) -> Path:
    """Download `model` into the Hugging Face cache. Cached files need no network access."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    *metadata_files, weights_file = MODEL_FILES
    try:
        for name in metadata_files:
            hf_hub_download(model.repository, name, revision=model.revision)
        # The progress bar appears only on a terminal, so also report the download for logs.
        if not try_to_load_from_cache(model.repository, weights_file, revision=model.revision):
            print(f"Downloading the judge model {model.repository}", file=sys.stderr, flush=True)
        path = hf_hub_download(model.repository, weights_file, revision=model.revision)
    # The client raises its own errors, its HTTP library's and the file system's.
    except Exception as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ModelUnavailable(
            f"Could not download the judge model {model.repository} ({cause}). Check the "
            f"connection, or set {MODEL_DIRECTORY_VARIABLE} to a directory created by "
            "`sluiceway models DIRECTORY`."
        ) from error
    return Path(path).parent
