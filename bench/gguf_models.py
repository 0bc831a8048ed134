"""Downloads a small chat model and an embedder from Hugging Face, and writes them as GGUF files."""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  It teaches numpy the bfloat16 that the weights are in.
import numpy
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


def settings(model: str, file: str) -> Any:
    return json.loads(Path(hf_hub_download(model, file)).read_text())


def begin(path: Path, architecture: str, config: Any) -> Any:
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    return writer


def finish(writer: Any, weights: dict[str, Any], architecture: Any, layers: int) -> None:
    """Matrices of weights are kept in 8 bits, which a processor multiplies fastest."""
    names = gguf.get_tensor_name_map(architecture, layers)
    for name, tensor in weights.items():
        known = names.get_name(name, try_suffixes=(".weight", ".bias"))
        if known is None or "pooler" in name or "position_ids" in name:
            continue
        tensor = tensor.astype(numpy.float32)
        if tensor.ndim == 2 and not known.startswith(("position_embd", "token_types")):
            kind = gguf.GGMLQuantizationType.Q8_0
            writer.add_tensor(known, gguf.quantize(tensor, kind), raw_dtype=kind)
        else:
            writer.add_tensor(known, tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def tokens(tokenizer: Any) -> tuple[list[str], list[Any]]:
    """The vocabulary in order, and whether each token is a special one."""
    vocabulary = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    return vocabulary, [
        gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in vocabulary
    ]


def chat(path: Path) -> None:
    config, tokenizer = settings(CHAT, "config.json"), settings(CHAT, "tokenizer.json")
    writer = begin(path, "llama", config)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    vocabulary, kinds = tokens(tokenizer)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(vocabulary)
    writer.add_token_types(kinds)
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(settings(CHAT, "tokenizer_config.json")["chat_template"])

    weights = load_file(hf_hub_download(CHAT, "model.safetensors"))
    for name, tensor in weights.items():
        # llama.cpp rotates neighbouring pairs, where these weights rotate the two halves of each head.
        for part, heads in (("q_proj", "num_attention_heads"), ("k_proj", "num_key_value_heads")):
            if part in name:
                halves = tensor.reshape(config[heads], 2, -1, tensor.shape[1])
                weights[name] = halves.swapaxes(1, 2).reshape(tensor.shape)
    finish(writer, weights, gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])


def embedder(path: Path) -> None:
    config = settings(EMBEDDER, "config.json")
    writer = begin(path, "bert", config)
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    vocabulary, kinds = tokens(settings(EMBEDDER, "tokenizer.json"))
    writer.add_tokenizer_model("bert")
    writer.add_token_type_count(config["type_vocab_size"])
    # llama.cpp marks the start of a word, where BERT marks its later parts.
    marked = (
        token if kind == gguf.TokenType.CONTROL else f"\u2581{token}".removeprefix("\u2581##")
        for token, kind in zip(vocabulary, kinds, strict=True)
    )
    writer.add_token_list(list(marked))
    writer.add_token_types(kinds)
    weights = load_file(hf_hub_download(EMBEDDER, "model.safetensors"))
    finish(writer, weights, gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])


def main() -> None:
    for name, write in (("chat", chat), ("embedder", embedder)):
        path = Path(sys.argv[1], f"{name}.gguf")
        if not path.exists():
            write(path.with_suffix(".part"))
            path.with_suffix(".part").rename(path)


if __name__ == "__main__":
    main()
