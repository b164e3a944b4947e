"""A small real chat model for the soak. `make llamacpp` runs this file, to download it and convert it to GGUF."""

import json
import os
from pathlib import Path

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "kernelwright", "smollm2-135m-instruct.gguf")


def convert(folder, path):
    """llama.cpp's own converter needs PyTorch and Transformers."""
    import gguf

    config = json.loads((folder / "config.json").read_text())
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    add_vocabulary(writer, folder)
    add_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_vocabulary(writer, folder):
    import gguf

    tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    ids, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)  # with the chat template


def add_weights(writer, folder, config):
    import gguf
    import ml_dtypes  # noqa: F401 (teaches numpy bfloat16)
    from safetensors.numpy import load_file

    names, q8 = (
        gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"]),
        gguf.GGMLQuantizationType.Q8_0,
    )
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for theirs, stored in load_file(folder / "model.safetensors").items():
        name, weights = names.get_name(theirs, try_suffixes=[".weight"]), stored.astype("float32")
        if ".attn_q." in name or ".attn_k." in name:
            # llama.cpp rotates neighbouring rows of a head, where Transformers pairs its two halves.
            halves = weights.reshape(-1, 2, head_size // 2, weights.shape[1])
            weights = halves.transpose(0, 2, 1, 3).reshape(weights.shape)
        if weights.ndim == 1:
            writer.add_tensor(name, weights)
        else:
            writer.add_tensor(name, gguf.quantize(weights, q8), raw_dtype=q8)


if __name__ == "__main__" and not FILE.exists():
    from huggingface_hub import snapshot_download

    FILE.parent.mkdir(parents=True, exist_ok=True)
    partial = FILE.with_suffix(".partial")
    convert(Path(snapshot_download(NAME, allow_patterns=["*.json", "model.safetensors"])), partial)
    partial.replace(FILE)
