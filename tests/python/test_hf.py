"""segbin.hf against transformers' own models, small and with random weights."""

import copy
import importlib
import inspect
import sys
from functools import partial
from unittest import mock

import pytest
import torch
import transformers
from transformers.models.mamba2 import modeling_mamba2

import segbin.hf
from tensors import IS_OLDEST_TORCH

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


def assert_unchanged_by_enabling(compute, tolerance=1e-4, part=segbin.hf._scan):
    expected = compute()
    segbin.hf.enable()
    with mock.patch.object(part, "ssd_scan", wraps=segbin.ssd_scan) as scan:
        actual = compute()
    assert scan.called
    assert_all_close(actual, expected, tolerance)


def assert_all_close(actual, expected, tolerance=1e-4):
    for ours, theirs in zip(actual, expected, strict=True):
        atol = tolerance * theirs.abs().max().item()
        torch.testing.assert_close(ours, theirs, rtol=0, atol=atol)


def logits_and_gradients(model, tokens, **options):
    output = model(tokens, labels=tokens, **options)
    gradients = torch.autograd.grad(output.loss, [*model.parameters()], materialize_grads=True)
    return output.logits, *gradients


def lift_limits(model):
    """transformers limits `dt` in the scan but not in decoding, so the two would differ."""
    for layer in model.modules():
        if hasattr(layer, "time_step_limit"):
            layer.time_step_limit = (0.0, torch.inf)


def cache_of(output):
    return {name: value for name, value in output.items() if name != "logits"}


def functions():
    """Those of the models' modules, and the `forward` of their classes."""
    modules = [importlib.import_module(f"transformers.models.{n}.modeling_{n}") for n in CONFIGS]
    members = [member for module in modules for member in vars(module).values()]
    return {vars(m).get("forward") if inspect.isclass(m) else m for m in members if callable(m)}


def test_logits_and_gradients(model):
    model.train()
    assert_unchanged_by_enabling(lambda: logits_and_gradients(model, TOKENS, use_cache=False))


def test_greedy_generation_with_padding(model):
    mask = torch.arange(TOKENS.shape[1]) >= torch.tensor([[0], [7]])
    options = {"do_sample": False, "output_logits": True, "return_dict_in_generate": True}

    def generate():
        output = model.generate(TOKENS, attention_mask=mask.long(), max_new_tokens=6, **options)
        return output.sequences, *output.logits

    assert_unchanged_by_enabling(generate, part=segbin.hf._decoding)


def test_a_prompt_in_two_parts_continues_and_trains_through_the_cache(model):
    def prefill():
        cache = cache_of(model(TOKENS[:, :20], use_cache=True))
        return logits_and_gradients(model, TOKENS[:, 20:], use_cache=True, **cache)

    assert_unchanged_by_enabling(prefill)


def test_decoded_tokens_have_the_logits_and_gradients_of_the_whole(model):
    """transformers alone has no such gradients, as it overwrites a state that they need."""

    def with_gradients(logits):
        weights = [*model.parameters()]
        return logits, *torch.autograd.grad(logits.square().sum(), weights, materialize_grads=True)

    lift_limits(model)
    expected = with_gradients(model(TOKENS[:, :9], use_cache=False).logits[:, 6:])
    segbin.hf.enable()
    cache, logits = cache_of(model(TOKENS[:, :6], use_cache=True)), []
    for t in range(6, 9):
        options = {"position_ids": torch.tensor([[t]]), "use_cache": True}
        logits.append(model(TOKENS[:, t : t + 1], **options, **cache).logits)
    assert_all_close(with_gradients(torch.cat(logits, 1)), expected)


def draw_update(dtype=torch.float32):
    """The arguments of `mamba2_selective_state_update`, as a layer gives them."""
    torch.manual_seed(0)
    return {
        "state": torch.randn(2, 4, 16, 32),
        "hidden_states": torch.randn(2, 4, 16, dtype=dtype),
        "dt": torch.rand(2, 4, 1, dtype=dtype).expand(-1, -1, 16),
        "A": torch.rand(4, 1, 1).neg().expand(-1, 16, 32),
        "B": torch.randn(2, 2, 32, dtype=dtype),
        "C": torch.randn(2, 2, 32, dtype=dtype),
    }


def updated(arguments):
    state = arguments["state"].clone()
    return modeling_mamba2.mamba2_selective_state_update(**arguments | {"state": state}), state


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 2**-6)])
@pytest.mark.parametrize("option", [None, "D", "dt_bias", "dt_softplus", "z"])
def test_each_option_of_the_state_update(option, dtype, tolerance):
    arguments = draw_update(dtype)
    per_head = torch.rand(4, 1, dtype=dtype).expand(-1, 16)
    values = {"D": per_head, "dt_bias": per_head, "dt_softplus": True, "z": torch.randn(2, 4, 16)}
    arguments |= {option: values[option]} if option else {}
    assert_unchanged_by_enabling(lambda: updated(arguments), tolerance, segbin.hf._decoding)


@pytest.mark.parametrize("name", ["dt", "A", "D", "dt_bias", "float64"])
def test_an_update_that_the_scan_cannot_express_is_left_to_transformers(name):
    shapes = {"dt": (2, 4, 16), "A": (4, 16, 32), "D": (4, 16), "dt_bias": (4, 16)}
    if name in shapes:
        arguments = draw_update() | {name: torch.rand(shapes[name])}
    else:
        arguments = draw_update(torch.float64)
    expected = updated(arguments)
    segbin.hf.enable()
    assert_all_close(updated(arguments), expected, 0)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-6), (torch.bfloat16, 2**-7)])
@pytest.mark.parametrize(("kept", "tokens"), [(3, 1), (4, 1), (6, 1), (4, 2)])
def test_the_update_of_the_convolution(kept, tokens, dtype, tolerance):
    torch.manual_seed(0)
    x, state = torch.randn(2, 9, tokens + kept, dtype=dtype).split([tokens, kept], 2)
    weight, bias = torch.randn(9, 4, dtype=dtype), torch.randn(9, dtype=dtype)

    def update():
        for options in ((), (bias, "silu")):
            changed = state.clone()
            yield from (modeling_mamba2.causal_conv1d_update(x, changed, weight, *options), changed)

    expected = [*update()]
    segbin.hf.enable()
    assert_all_close([*update()], expected, tolerance)


# Some documents are shorter than the convolution, and a value comes back within its reach.
LENGTHS = [[13, 1, 2, 16, 13], [45]]
SEQ_IDX = torch.stack(
    [(torch.arange(len(n)) % 2).repeat_interleave(torch.tensor(n)) for n in LENGTHS]
)


def logits_apart(model):
    rows = [row[None].split(lengths, 1) for row, lengths in zip(TOKENS, LENGTHS, strict=True)]
    return torch.cat(
        [torch.cat([model(d, use_cache=False).logits for d in row], 1) for row in rows]
    )


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
def test_a_packed_batch_trains_as_its_documents_run_apart(model, attention):
    def with_gradients(logits):
        loss = torch.nn.functional.cross_entropy(logits.mT, TOKENS.flip(1))
        return logits, *torch.autograd.grad(loss, [*model.parameters()], materialize_grads=True)

    model.train().config._attn_implementation = attention
    expected = with_gradients(logits_apart(model))
    segbin.hf.enable()
    assert_all_close(
        with_gradients(model(TOKENS, seq_idx=SEQ_IDX, use_cache=False).logits), expected
    )


@torch.no_grad()
def test_documents_stay_apart_with_a_cache_or_padding(model):
    expected = logits_apart(model)
    segbin.hf.enable()
    assert_all_close([model(TOKENS, seq_idx=SEQ_IDX, use_cache=True).logits], [expected])
    mask = (torch.arange(45) < torch.tensor([[40], [45]])).long()
    padded = model(TOKENS, attention_mask=mask, seq_idx=SEQ_IDX, use_cache=False).logits
    assert_all_close([padded[:, :40]], [expected[:, :40]])


@torch.no_grad()
def test_the_batch_of_the_flattening_collator(model):
    documents = TOKENS[0].split(LENGTHS[0])
    collate = transformers.DataCollatorWithFlattening(return_seq_idx=True)
    expected = logits_apart(model)[:1]
    segbin.hf.enable()
    batch = collate([{"input_ids": document.tolist()} for document in documents])
    assert_all_close([model(**batch).logits], [expected])


@pytest.mark.parametrize("model", ["mamba2"], indirect=True)
@torch.no_grad()
def test_a_cache_joins_the_first_and_the_last_document(model):
    lift_limits(model)
    expected = logits_apart(model)
    segbin.hf.enable()
    cache, logits = {}, []
    for part in (slice(2), slice(2, 43), slice(43, 44), slice(44, 45)):
        output = model(TOKENS[:, part], seq_idx=SEQ_IDX[:, part], use_cache=True, **cache)
        cache = cache_of(output)
        logits.append(output.logits)
    assert_all_close([torch.cat(logits, 1)], [expected])


@pytest.mark.parametrize("model", ["bamba"], indirect=True)
def test_packing_that_cannot_be_honoured_is_refused(model):
    segbin.hf.enable()
    for bad in (SEQ_IDX[0], SEQ_IDX[:1], SEQ_IDX[:, 1:], SEQ_IDX.repeat(1, 2)):
        with pytest.raises(ValueError, match=r"seq_idx must have .*shape \(b, T\)"):
            model(TOKENS, seq_idx=bad, use_cache=False)
    cache = cache_of(model(TOKENS, use_cache=True))
    with pytest.raises(ValueError, match="seq_idx has 45 tokens, but attention has 90 keys"):
        model(TOKENS, seq_idx=SEQ_IDX, use_cache=True, **cache)


@pytest.mark.parametrize("dilation", [1, 3])
def test_the_packed_convolution_keeps_a_nan_in_its_document(dilation):
    torch.manual_seed(0)
    x, weight = torch.randn(1, 5, 45), torch.randn(5, 4)
    x[..., 13] = torch.nan
    convolve = partial(torch.conv1d, weight=weight[:, None], dilation=dilation, groups=5)
    documents = x.split(LENGTHS[0], 2)
    expected = [convolve(torch.nn.functional.pad(d, (3 * dilation, 0))) for d in documents]
    segbin.hf.enable()
    actual = modeling_mamba2.causal_conv1d_fn(x, weight, dilation=dilation, seq_idx=SEQ_IDX[:1])
    torch.testing.assert_close(actual, torch.cat(expected, 2), equal_nan=True)


@pytest.mark.skipif(IS_OLDEST_TORCH, reason="it cannot trace transformers' own decorators")
@pytest.mark.parametrize("model", ["bamba"], indirect=True)
@torch.no_grad()
def test_packing_and_decoding_compile_whole(model):
    segbin.hf.enable()
    torch.compiler.reset()
    compiled = torch.compile(model, fullgraph=True, backend="eager")
    packed = [f(TOKENS, seq_idx=SEQ_IDX, use_cache=False).logits for f in (compiled, model)]
    cache = cache_of(model(TOKENS, use_cache=True))
    decoded = [f(TOKENS[:, :1], **copy.deepcopy(cache)).logits for f in (compiled, model)]
    assert_all_close([packed[0], decoded[0]], [packed[1], decoded[1]])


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
    [
        ("meta", {}),
        ("meta", {"seq_idx": torch.ones(1)}),
        *(("cpu", {name: torch.ones(1)}) for name in ("z", "cu_seqlens")),
    ],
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
    before = functions()
    segbin.hf.enable()
    segbin.hf.enable()
    assert modeling_mamba2.mamba2_chunk_scan not in before
    segbin.hf.disable()
    assert functions() == before


@pytest.mark.parametrize("change", ["other parameters", "no function", "no class", "no model"])
def test_an_unknown_release_is_refused_and_left_alone(change, monkeypatch):
    before = functions()
    name = "transformers.models.granitemoehybrid.modeling_granitemoehybrid"
    if change == "other parameters":
        monkeypatch.setattr(sys.modules[name], "mamba2_chunk_scan", lambda x, dt: x)
    elif change == "no function":
        monkeypatch.delattr(sys.modules[name], "mamba2_chunk_scan")
    elif change == "no class":
        monkeypatch.delattr(sys.modules[name], "GraniteMoeHybridAttention")
    else:
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(RuntimeError, match=f"{transformers.__version__} is not recognised.*{name}"):
        segbin.hf.enable()
    monkeypatch.undo()
    assert functions() == before


def test_an_unknown_layer_function_is_left_alone_and_the_rest_replaced(monkeypatch):
    def unknown(layer):
        return layer

    monkeypatch.setattr(modeling_mamba2, "mamba2_scan_forward", unknown, raising=False)
    arguments = draw_update()
    assert_unchanged_by_enabling(lambda: updated(arguments), part=segbin.hf._decoding)
    assert modeling_mamba2.mamba2_scan_forward is unknown


def test_enabling_without_transformers_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ImportError, match=r"segbin.hf needs transformers.*'segbin\[hf\]'"):
        segbin.hf.enable()
