"""A real llama.cpp server with SmolLM2-135M-Instruct. The model is for the protocol, not quality.

with run_llama_server() as base_url: ...
"""

import json
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import numpy as np
from filelock import FileLock

from sluiceway.runtime import conda_packages
from tests.instance import wait_until

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@contextmanager
def run_llama_server(port=0, model=MODEL):
    """`model` is any of the SmolLM2 family."""
    program = conda_packages.install_packages("llama.cpp", "llama.cpp * cpu*") / "llama-server"
    with socket.create_server(("127.0.0.1", port)) as probe:
        port = probe.getsockname()[1]
    options = {"--model": _ensure_gguf_file(model), "--host": "127.0.0.1", "--port": port}
    options |= {"--threads": 1, "--ctx-size": 4096, "--parallel": 1}
    arguments = [str(part) for option in options.items() for part in option]
    server = subprocess.Popen([program, *arguments, "--offline", "--log-disable"])

    def is_ready():
        assert server.poll() is None, "llama-server stopped"
        with suppress(httpx2.HTTPError):
            return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

    try:
        wait_until(is_ready)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


def _ensure_gguf_file(model):
    """Return the GGUF file of `model`, converting it once. The conda package has no converter."""
    target = conda_packages.get_cache_directory() / f"{Path(model).name}.gguf"
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            _convert_to_gguf(model, partial := target.with_suffix(".partial"))
            partial.rename(target)
    return target


def _download_hub_file(model, name):
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(model, name)).read_bytes()


def _convert_to_gguf(model, target):
    import gguf
    from safetensors import deserialize

    config = json.loads(_download_hub_file(model, "config.json"))
    writer = gguf.GGUFWriter(target, "llama")
    _write_model_metadata(writer, config)
    _write_tokenizer_metadata(writer, model, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in deserialize(_download_hub_file(model, "model.safetensors")):
        # A bfloat16 is the upper half of a float32.
        upper_halves = np.frombuffer(tensor["data"], "<u2").astype("<u4")
        weights = (upper_halves << 16).view("<f4").reshape(tensor["shape"])
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring rows of a head; the hub's layout pairs its two halves.
            halves = weights.reshape(count, 2, -1, weights.shape[1])
            weights = halves.transpose(0, 2, 1, 3).reshape(weights.shape)
        stored = weights.astype("<f2") if weights.ndim == 2 else weights
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _write_model_metadata(writer, config):
    setters = {
        "num_hidden_layers": writer.add_block_count,
        "max_position_embeddings": writer.add_context_length,
        "hidden_size": writer.add_embedding_length,
        "intermediate_size": writer.add_feed_forward_length,
        "num_attention_heads": writer.add_head_count,
        "num_key_value_heads": writer.add_head_count_kv,
        "rope_theta": writer.add_rope_freq_base,
        "rms_norm_eps": writer.add_layer_norm_rms_eps,
    }
    for key, setter in setters.items():
        setter(config[key])


def _write_tokenizer_metadata(writer, model, config):
    from gguf import TokenType

    tokenizer = json.loads(_download_hub_file(model, "tokenizer.json"))
    tokens_by_id = {token_id: token for token, token_id in tokenizer["model"]["vocab"].items()}
    control = {token["id"] for token in tokenizer["added_tokens"]}
    ids = range(len(tokens_by_id))
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([tokens_by_id[token_id] for token_id in ids])
    writer.add_token_types([TokenType.CONTROL if n in control else TokenType.NORMAL for n in ids])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(
        json.loads(_download_hub_file(model, "tokenizer_config.json"))["chat_template"]
    )
