"""Write a Parakeet TDT checkpoint as int8 ONNX graphs: `python -m` this module SOURCE TARGET.

Each part of the network is loaded, exported and quantised by itself, since all at once takes 8 GB of memory.
"""

import copy
import gc
import logging
import shutil
import sys
import warnings
from pathlib import Path
from typing import Any

import torch
from onnxruntime.quantization import quantize_dynamic
from onnxscript import ir, optimizer
from safetensors import safe_open
from torch import Tensor, nn
from transformers import AutoConfig, ParakeetForTDT

_STEPS = 20  # Of the example that each part is traced with.
_ANY = torch.export.Dim.DYNAMIC


class _Pointwise(nn.Module):
    """A convolution of width 1 as a product of matrices, which ONNX Runtime can run in int8."""

    def __init__(self, convolution: nn.Conv1d) -> None:
        super().__init__()
        self.linear = nn.Linear(convolution.in_channels, convolution.out_channels, bias=False)
        self.linear.weight, self.linear.bias = nn.Parameter(convolution.weight[..., 0]), convolution.bias  # type: ignore[assignment]

    def forward(self, steps: Tensor) -> Any:
        return self.linear(steps.transpose(1, 2)).transpose(1, 2)


class _Block(nn.Module):
    """One conformer block."""

    def __init__(self, block: Any, positions: nn.Module) -> None:
        super().__init__()
        self.block, self.positions = block, positions
        block.conv.pointwise_conv1 = _Pointwise(block.conv.pointwise_conv1)
        block.conv.pointwise_conv2 = _Pointwise(block.conv.pointwise_conv2)

    def forward(self, steps: Tensor) -> Any:
        return self.block(steps, position_embeddings=self.positions(steps))


class _Predictor(nn.Module):
    """Takes the last token and the LSTM's state to what the joint network needs, and the next state."""

    def __init__(self, decoder: Any) -> None:
        super().__init__()
        self.decoder = decoder

    def forward(self, token: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        output, (hidden, cell) = self.decoder.lstm(self.decoder.embedding(token), (hidden, cell))
        return self.decoder.decoder_projector(output), hidden, cell


def _traced(part: nn.Module, *, timed: bool, **example: Tensor) -> Any:
    """Its ONNX graph, in which the weights still have their names. If `timed`, the second axis has any length."""
    options: dict[str, Any] = {"input_names": [*example], "dynamic_shapes": [{1: _ANY}] if timed else None}
    program = torch.onnx.export(
        part.eval(), (*example.values(),), dynamo=True, optimize=False, verbose=False, **options
    )
    assert program
    return program.model_proto


def _save(graph: Any, part: nn.Module, target: Path) -> None:
    """Write the graph in int8, with the weights of this part. One tracing thus serves every block."""
    model, weights = ir.from_proto(graph), part.state_dict()
    for name, value in model.graph.initializers.items():
        if name in weights:
            value.const_value = ir.tensor(weights[name].numpy(), name=name)
    graph = ir.to_proto(optimizer.optimize(model))
    del graph.graph.value_info[:]  # The quantiser infers shapes anew, and fails where they differ from these.
    # Weights get 7 bits, since a processor without VNNI overflows when it adds products of 8.
    quantize_dynamic(graph, target, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True)


def _export(part: nn.Module, target: Path, *, timed: bool = False, **example: Tensor) -> None:
    _save(_traced(part, timed=timed, **example), part, target)


def convert(source: Path, target: Path) -> None:
    config = AutoConfig.from_pretrained(source, attn_implementation="eager")
    with torch.device("meta"):
        model: Any = ParakeetForTDT(config)

    def loaded(name: str) -> Any:
        gc.collect()  # The graph of the part before is held by cycles, and so is not yet freed.
        part = copy.deepcopy(model.get_submodule(name))
        with safe_open(source / "model.safetensors", "pt") as weights:
            part.load_state_dict({key: weights.get_tensor(f"{name}.{key}") for key in part.state_dict()}, assign=True)
        return part

    target.mkdir()
    sizes = config.encoder_config
    positions, steps = type(model.encoder.encode_positions)(sizes), torch.zeros(1, _STEPS, sizes.hidden_size)
    spectra = torch.zeros(1, 8 * _STEPS, sizes.num_mel_bins)
    _export(loaded("encoder.subsampling"), target / "encoder-00.onnx", timed=True, steps=spectra)
    graph = None
    for at in range(sizes.num_hidden_layers):
        block = _Block(loaded(f"encoder.layers.{at}"), positions)
        graph = graph or _traced(block, timed=True, steps=steps)
        _save(graph, block, target / f"encoder-{at + 1:02}.onnx")
    _export(loaded("encoder_projector"), target / "encoder-99.onnx", timed=True, steps=steps)
    width, token = config.decoder_hidden_size, torch.zeros(1, 1, dtype=torch.int64)
    hidden, cell = torch.zeros(2, config.num_decoder_layers, 1, width)
    _export(_Predictor(loaded("decoder")), target / "predictor.onnx", token=token, hidden=hidden, cell=cell)
    predicted, step = torch.zeros(2, 1, 1, width)
    _export(loaded("joint"), target / "joint.onnx", predicted=predicted, step=step)
    for name in ("config.json", "tokenizer.json"):
        shutil.copyfile(source / name, target / name)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    convert(*map(Path, sys.argv[1:]))
