"""Exports a network of many activations with both of PyTorch's exporters, with its outputs."""

import json
from pathlib import Path

import onnx
import torch
from torch import nn

OUTPUT_DIRECTORY = Path(__file__).parent / "saved"
WIDTH = 9  # The default exporter keeps tensors of up to 256 bytes in the model's own file.
EXPORT_OPTIONS = {
    "default": {},
    "opset-18": {"opset_version": 18, "external_data": False},
    "script": {"dynamo": False},
    "script-opset-11": {"dynamo": False, "opset_version": 11},
}


def build_network():
    activations = [nn.GELU(), nn.GELU("tanh"), nn.SiLU(), nn.Mish(), nn.PReLU(), nn.PReLU(WIDTH)]
    activations += [nn.Softplus(), nn.Softsign(), nn.LogSoftmax(-1)]
    modules = []
    for activation in activations:
        modules += nn.Linear(WIDTH if modules else 3, WIDTH), activation
    network = nn.Sequential(*modules).eval()
    for parameter in network.parameters():
        nn.init.normal_(parameter, std=0.5)
    return network


def main():
    torch.manual_seed(0)
    network, rows = build_network(), 3 * torch.randn(6, 3)
    for name, options in EXPORT_OPTIONS.items():
        path = OUTPUT_DIRECTORY / f"{name}.onnx"
        torch.onnx.export(network, (rows[:1],), path, verbose=False, **options)
        model = onnx.load(path, load_external_data=False)
        for node in model.graph.node:
            node.ClearField("metadata_props")  # Stack traces, with the paths of this machine.
        path.write_bytes(model.SerializeToString())
    torch.save(network.state_dict(), OUTPUT_DIRECTORY / "state-dict.pt")
    case = {"inputs": rows.tolist(), "outputs": network(rows).tolist()}
    (OUTPUT_DIRECTORY / "case.json").write_text(json.dumps(case))


if __name__ == "__main__":
    main()
