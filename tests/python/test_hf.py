"""segbin.hf against transformers' own models, small and with random weights."""

import importlib
import sys
from unittest import mock

import pytest
import torch
import transformers
from transformers.models.mamba2 import modeling_mamba2

import segbin.hf

COMMON = {"vocab_size": 50, "hidden_size": 32, "initializer_range": 0.2, "eos_token_id": None}
LIMITED = {"time_step_limit": (0.01, 0.5)}
ATTENTION = {"num_attention_heads": 4, "num_key_value_heads": 4, "intermediate_size": 32}
HYBRID = {"num_hidden_layers": 2, "mamba_d_state": 8, **ATTENTION}
MIXER = {"mamba_n_heads": 8, "mamba_n_groups": 2, "mamba_chunk_size": 16, **HYBRID, **LIMITED}
GROUPS = {"n_groups": 2, "chunk_size": 16, **LIMITED}
CONFIGS = {
    "mamba2": {"num_hidden_layers": 2, "num_heads": 8, "head_dim": 8, "state_size": 8, **GROUPS},
    "bamba": {"attn_layer_indices": [1], **MIXER},
    "zamba2": {"layers_block_type": ["mamba", "hybrid"], "chunk_size": 16, **HYBRID},
    "falcon_h1": {"mamba_d_ssm": 64, **MIXER},
    "nemotron_h": {
        "layers_block_type": ["mamba", "attention"],
        "mamba_num_heads": 8,
        "mamba_head_dim": 8,
        "ssm_state_size": 8,
        "head_dim": 8,
        **GROUPS,
        **ATTENTION,
    },
    "granitemoehybrid": {
        "layer_types": ["mamba", "attention"],
        "num_local_experts": 2,
        "shared_intermediate_size": 32,
        **MIXER,
    },
}
TOKENS = torch.randint(3, 50, (2, 45), generator=torch.Generator().manual_seed(0))


@pytest.fixture(autouse=True)
def _disable_afterwards():
    yield
    segbin.hf.disable()


@pytest.fixture(params=CONFIGS)
def model(request):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(request.param, **COMMON, **CONFIGS[request.param])
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    for name, parameter in model.named_parameters():
        if name.endswith(("A_log", "dt_bias")):  # So that the state lasts, and matters.
            parameter.data.uniform_(-3, 0)
    return model


def assert_unchanged_by_enabling(compute, tolerance=1e-4):
    expected = compute()
    segbin.hf.enable()
    with mock.patch.object(segbin.hf._scan, "ssd_scan", wraps=segbin.ssd_scan) as scan:
        actual = compute()
    assert scan.called
    for ours, theirs in zip(actual, expected, strict=True):
        atol = tolerance * theirs.abs().max().item()
        torch.testing.assert_close(ours, theirs, rtol=0, atol=atol)


def logits_and_gradients(model, tokens, **options):
    output = model(tokens, labels=tokens, **options)
    gradients = torch.autograd.grad(output.loss, [*model.parameters()], materialize_grads=True)
    return output.logits, *gradients


def scans():
    modules = (f"transformers.models.{name}.modeling_{name}" for name in CONFIGS)
    return [vars(importlib.import_module(name)).get("mamba2_chunk_scan") for name in modules]


def test_logits_and_gradients(model):
    model.train()
    assert_unchanged_by_enabling(lambda: logits_and_gradients(model, TOKENS, use_cache=False))


def test_greedy_generation_with_padding(model):
    mask = torch.arange(TOKENS.shape[1]) >= torch.tensor([[0], [7]])
    options = {"do_sample": False, "output_logits": True, "return_dict_in_generate": True}

    def generate():
        output = model.generate(TOKENS, attention_mask=mask.long(), max_new_tokens=6, **options)
        return output.sequences, *output.logits

    assert_unchanged_by_enabling(generate)


def test_a_prompt_in_two_parts_continues_and_trains_through_the_cache(model):
    def prefill():
        first = model(TOKENS[:, :20], use_cache=True)
        cache = {name: value for name, value in first.items() if name != "logits"}
        return logits_and_gradients(model, TOKENS[:, 20:], use_cache=True, **cache)

    assert_unchanged_by_enabling(prefill)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32, torch.float64])
@pytest.mark.parametrize(
    "options",
    [{}, {"dt_softplus": True}, {"dt_limit": (0.2, 0.6)}, {"dt_bias": torch.linspace(-1, 1, 4)}],
    ids=lambda options: "".join(options),
)
def test_each_option_of_the_scan(options, dtype):
    torch.manual_seed(0)
    x, B, C = torch.randn(3, 2, 37, 4, 8, dtype=dtype)
    dt, A = torch.randn(2, 37, 4, dtype=dtype), -torch.rand(4)
    states = {"initial_states": torch.randn(2, 4, 8, 8, dtype=dtype), "return_final_states": True}

    def scan():
        for D in (None, torch.linspace(1, 2, 4, dtype=dtype)):
            yield from modeling_mamba2.mamba2_chunk_scan(x, dt, A, B, C, 16, D, **states, **options)

    assert_unchanged_by_enabling(lambda: [*scan()], 1e-5)


@pytest.mark.parametrize(
    ("device", "options"),
    [("meta", {}), *(("cpu", {name: torch.ones(1)}) for name in ("z", "seq_idx", "cu_seqlens"))],
)
def test_other_devices_and_kernel_options_are_left_to_transformers(device, options):
    original = mock.create_autospec(segbin.hf._scan._chunk_scan)
    with mock.patch.object(modeling_mamba2, "mamba2_chunk_scan", original):
        segbin.hf.enable()
        arguments = [torch.empty(1, device=device)] * 5
        result = modeling_mamba2.mamba2_chunk_scan(*arguments, 16, **options)
        segbin.hf.disable()
    assert result is original.return_value


def test_disable_undoes_any_number_of_enables():
    before = scans()
    segbin.hf.enable()
    segbin.hf.enable()
    assert not set(scans()) & set(before)
    segbin.hf.disable()
    assert scans() == before


@pytest.mark.parametrize("change", ["other parameters", "no function", "no model"])
def test_an_unknown_release_is_refused_and_left_alone(change, monkeypatch):
    before = scans()
    name = "transformers.models.granitemoehybrid.modeling_granitemoehybrid"
    if change == "other parameters":
        monkeypatch.setattr(sys.modules[name], "mamba2_chunk_scan", lambda x, dt: x)
    elif change == "no function":
        monkeypatch.delattr(sys.modules[name], "mamba2_chunk_scan")
    else:
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(RuntimeError, match=f"{transformers.__version__} is not recognised.*{name}"):
        segbin.hf.enable()
    monkeypatch.undo()
    assert scans() == before


def test_enabling_without_transformers_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ImportError, match=r"segbin.hf needs transformers.*'segbin\[hf\]'"):
        segbin.hf.enable()
