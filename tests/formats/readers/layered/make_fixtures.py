"""Generate the files in `saved/` with the real tools, and record each tool's outputs.

Run it where torch, onnxscript, safetensors, keras, scikit-learn and skl2onnx are installed.
"""

import json
import os
from pathlib import Path

import numpy as np

OUTPUT_DIRECTORY = Path(__file__).parent / "saved"
ROWS = np.random.default_rng(0).normal(size=(4, 3)).astype(np.float32)
CASES = {}


def record_case(name, outputs, **options):
    CASES[name] = {"options": options, "outputs": np.reshape(outputs, (len(ROWS), -1)).tolist()}
    return str(OUTPUT_DIRECTORY / name)


def save_torch_files():
    import torch
    from safetensors.torch import save_file
    from torch import nn

    class Policy(nn.Module):
        def __init__(self):
            super().__init__()
            self.stem, self.middle = nn.Linear(3, 5), nn.Linear(5, 4, bias=False)
            self.head = nn.Linear(4, 2)

        def forward(self, x):
            return self.head(self.middle(self.stem(x).tanh()).tanh())

    def record_model(name, model, **options):
        return record_case(name, model.eval()(torch.tensor(ROWS)).detach().numpy(), **options)

    torch.manual_seed(0)
    square = nn.Sequential(nn.Linear(3, 3), nn.ReLU(), nn.Linear(3, 3), nn.Softmax(1))
    square[0].weight.data = square[0].weight.data.T  # Non-contiguous strides.
    options = {"activations": "relu,softmax"}
    torch.save(square.state_dict(), record_model("square.pt", square, **options))
    torch.save(square, record_model("module.pt", square, **options))
    legacy = record_model("legacy.pt", square, **options)
    torch.save(square.state_dict(), legacy, _use_new_zipfile_serialization=False)

    policy, options = Policy(), {"activations": "tanh,linear"}
    optimizer = torch.optim.Adam(policy.parameters())
    policy(torch.tensor(ROWS)).sum().backward()
    optimizer.step()
    state = {"epoch": 3, "model": policy.state_dict(), "optimizer": optimizer.state_dict()}
    torch.save(state, record_model("checkpoint.pt", policy, **options))
    save_file(policy.state_dict(), record_model("policy.safetensors", policy, **options))
    bfloat16_state = policy.bfloat16().state_dict()
    save_file(bfloat16_state, record_model("bfloat16.safetensors", policy.float(), **options))
    torch.save(bfloat16_state, record_model("bfloat16.pt", policy, **options))

    norm = nn.BatchNorm1d(4)
    norm(torch.randn(9, 4) * 2 + 1)
    mixed = nn.Sequential(
        *(nn.Flatten(), nn.Linear(3, 4), norm, nn.LeakyReLU(0.2), nn.Dropout()),
        *(nn.Linear(4, 4, bias=False), nn.ELU(), nn.Linear(4, 4), nn.Hardtanh(-0.2, 0.3)),
        *(nn.Linear(4, 3), nn.SELU(), nn.Linear(3, 2), nn.Softmax(1)),
    )
    for name, dynamo in (("torch-script.onnx", False), ("torch-dynamo.onnx", True)):
        example = (torch.tensor(ROWS),)
        torch.onnx.export(
            mixed, example, record_model(name, mixed), dynamo=dynamo, external_data=False
        )
    torch.save(mixed.state_dict(), OUTPUT_DIRECTORY / "batch-norm.pt")
    torch.save(nn.RNN(3, 3).state_dict(), OUTPUT_DIRECTORY / "rnn.pt")


def save_keras_files():
    os.environ["KERAS_BACKEND"] = "torch"
    import keras

    keras.utils.set_random_seed(0)
    layers = [
        keras.layers.Dense(width, activation, bias_initializer="random_normal")
        for width, activation in ((4, "relu"), (4, "tanh"), (2, "softmax"))
    ]
    model = keras.Sequential([keras.Input((3,)), *layers])
    outputs = model.predict(ROWS, verbose=0)
    model.export(record_case("keras.onnx", outputs), format="onnx")
    np.savez(
        record_case("keras.npz", outputs, activations="relu,tanh,softmax"), *model.get_weights()
    )


def save_scikit_learn_files():
    from skl2onnx import to_onnx
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    x = np.random.default_rng(1).normal(1, 2, (30, 3)).astype(np.float32)
    hyperparameters = {"hidden_layer_sizes": (4,), "max_iter": 5, "random_state": 0}
    for name, model, y in (
        ("binary", MLPClassifier(activation="logistic", **hyperparameters), np.arange(30) % 2),
        (
            "classes",
            make_pipeline(StandardScaler(), MLPClassifier(**hyperparameters)),
            list("abc" * 10),
        ),
        ("regressor", MLPRegressor(activation="tanh", **hyperparameters), x[:, :2]),
    ):
        model.fit(x, y)
        outputs = getattr(model, "predict_proba", model.predict)(ROWS)
        data = to_onnx(model, ROWS).SerializeToString()
        Path(record_case(f"sklearn-{name}.onnx", outputs)).write_bytes(data)


def strip_source_metadata():
    """Remove the source path and line that PyTorch records for each operator."""
    import onnx

    for path in OUTPUT_DIRECTORY.glob("*.onnx"):
        model = onnx.load(path)
        graph = model.graph
        for element in (graph, *graph.node, *graph.input, *graph.value_info, *graph.initializer):
            element.ClearField("metadata_props")
            element.ClearField("doc_string")
        onnx.save(model, path)
        path.with_suffix(".onnx.data").unlink(missing_ok=True)


if __name__ == "__main__":
    OUTPUT_DIRECTORY.mkdir(exist_ok=True)
    save_torch_files()
    save_keras_files()
    save_scikit_learn_files()
    strip_source_metadata()
    (OUTPUT_DIRECTORY / "cases.json").write_text(
        json.dumps({"inputs": ROWS.tolist(), "cases": CASES}) + "\n"
    )
