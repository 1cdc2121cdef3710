"""Saves models with the installed Keras, and the outputs that it computes for them.

    python make_fixtures.py [OUTPUT_DIRECTORY]

Each release writes one zip archive. The script runs on Python 3.7, for Keras 2.2.
"""

import json
import sys
import tempfile
import zipfile
from pathlib import Path

import keras
import numpy as np
from keras import layers

RELEASE = tuple(map(int, keras.__version__.split(".")[:2]))
RNG = np.random.RandomState(0)


def build_sequential(shape, *members):
    return keras.models.Sequential([layers.InputLayer(shape), *members])


def build_plain():
    return keras.models.Sequential(
        [
            layers.Dense(3, activation="relu", input_shape=(3,)),
            layers.Dropout(0.5),
            layers.Dense(3, activation="tanh", use_bias=False),
            layers.Dense(2),
            layers.Activation("softmax"),
        ]
    )


def build_activations():
    names = ["elu", "selu", "softplus", "softsign", "hard_sigmoid", "sigmoid", "exponential"]
    if RELEASE >= (2, 13):
        names += ["gelu", "swish", "mish", "leaky_relu", "relu6", "log_softmax"]
    if RELEASE >= (3, 0):
        names += ["celu", "hard_silu", "hard_tanh", "hard_shrink", "soft_shrink", "log_sigmoid"]
        names += ["sparse_plus", "sparse_sigmoid", "squareplus", "tanh_shrink"]
    members = [layers.Activation(name) for name in names]
    members += [layers.LeakyReLU(), layers.ELU(0.5), layers.PReLU(), layers.Softmax()]
    members += [layers.ReLU(1.5), layers.ReLU(None, 0.1), layers.ReLU(2.0, 0.2, 0.5)]
    if RELEASE >= (2, 13):
        members.append(layers.Dense(3, activation=layers.LeakyReLU(0.1)))
    inputs = layers.Input((3,))
    logits = layers.Dense(3)(inputs)
    return keras.models.Model(inputs, [member(logits) for member in members])


def build_normalized():
    members = []
    if RELEASE >= (2, 13):
        members += [layers.Rescaling(0.5, 1.0), layers.Normalization(axis=1)]
        members.append(layers.Normalization(mean=[1.0, 2.0, 3.0], variance=[4.0, 1.0, 0.25]))
    members += [layers.BatchNormalization(axis=1), layers.PReLU(shared_axes=[1]), layers.Flatten()]
    members += [layers.Dense(4), layers.BatchNormalization(center=False), layers.Activation("tanh")]
    members += [layers.GaussianNoise(1.0), layers.BatchNormalization(scale=False, epsilon=0.1)]
    members += [layers.Reshape((1, -1)), layers.Dense(2)]
    if RELEASE >= (2, 13):
        members.append(layers.Normalization(axis=None, mean=5.0, variance=9.0, invert=True))
    model = keras.models.Sequential(members)
    model.build((None, 2, 3))
    return model


def build_nested():
    inner_inputs = layers.Input((3,))
    frozen = layers.Dense(3, activation="tanh", trainable=False)
    hidden = layers.Dense(3)(layers.BatchNormalization()(frozen(inner_inputs)))
    functional = keras.models.Model(inner_inputs, hidden)
    sequential = build_sequential((3,), layers.BatchNormalization(), layers.Dense(3))
    shared = layers.Dense(3, activation="softsign")
    inputs = layers.Input((3,))
    return keras.models.Model(inputs, shared(sequential(functional(shared(inputs)))))


def build_deep():
    """Return a model whose layer `dense_10` sorts before `dense_2` as text."""
    return build_sequential((2,), *(layers.Dense(2, activation="tanh") for _ in range(12)))


def build_residual():
    inputs = layers.Input((3,))
    return keras.models.Model(inputs, layers.Add(name="skip")([inputs, layers.Dense(3)(inputs)]))


def build_lambda():
    function = eval("lambda x: x / 255")  # Keras saves its code, with the path of its file.
    return build_sequential((3,), layers.Lambda(function, name="scale"), layers.Dense(2))


def build_convolution():
    return build_sequential((4, 1), layers.Conv1D(1, 2, name="filter"), layers.Flatten())


def lorentzian(x):
    return 1 / (1 + x * x)


def build_custom():
    return build_sequential((3,), layers.Dense(2, activation=lorentzian))


def randomize_weights(model):
    for weight in model.weights:
        if len(weight.shape):
            values = RNG.uniform(
                *((0.5, 2) if "variance" in weight.name else (-1, 1)),
                [int(size) for size in weight.shape],
            )
            if RELEASE >= (3, 0):
                weight.assign(values)
            else:
                keras.backend.set_value(weight, values)
    for layer in model.layers:
        if hasattr(layer, "finalize_state"):  # Normalization caches its weights.
            layer.finalize_state()


def save_model(name, model, directory):
    randomize_weights(model)
    rows = RNG.normal(0, 2, (6, *model.input_shape[1:])).round(2)
    outputs = model.predict(rows, verbose=0)
    outputs = outputs if isinstance(outputs, list) else [outputs]
    output_names = model.output_names if len(outputs) > 1 else [""]
    path = f"{directory}/{name}"
    model.save(f"{path}.h5")
    model.save_weights(f"{path}.weights.h5")
    if RELEASE >= (2, 13):
        model.save(f"{path}.keras")
    Path(f"{path}.json").write_text(model.to_json())
    return {
        "inputs": rows.reshape(6, -1).tolist(),
        "outputs": {key: outputs[i].reshape(6, -1).tolist() for i, key in enumerate(output_names)},
    }


def main():
    output_directory = sys.argv[1] if sys.argv[1:] else Path(__file__).parent / "saved"
    builders = [build_plain, build_activations, build_normalized, build_nested, build_deep]
    builders += [build_residual, build_lambda, build_convolution, build_custom]
    path = "{}/keras-{}.{}.zip".format(output_directory, *RELEASE)
    with tempfile.TemporaryDirectory() as directory:
        cases = {}
        for build_model in builders:
            name = build_model.__name__[len("build_") :]
            cases[name] = save_model(name, build_model(), directory)
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("cases.txt", json.dumps(cases))
            for member in sorted(Path(directory).iterdir()):
                archive.write(member, member.name)


if __name__ == "__main__":
    main()
