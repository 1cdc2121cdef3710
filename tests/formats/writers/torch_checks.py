"""Measurements of exported modules. It runs in the Python that has PyTorch, without genomekit.

The working directory has `rows.json`, and a module for each of its keys.
"""

import copy
import json
import runpy
from pathlib import Path

import torch


def load_network(name):
    return runpy.run_path(f"{name}.py")["Network"]()


def run_sequence(network, rows):
    """Return the outputs for `rows`, which are the second of three sequences in one batch."""
    network.reset()
    return torch.stack([network(torch.stack([-row, row, row / 2]))[1] for row in rows])


def measure_case(name, rows):
    """Return the outputs, the parameter count, and two properties of the gradients."""
    network = load_network(name)
    parameters = list(network.parameters())
    run_sequence(network, rows[:2])
    outputs = run_sequence(network, rows)
    gradients = torch.autograd.grad(outputs.nan_to_num(0, 0, 0).tanh().sum(), parameters)
    gradient = torch.nn.utils.parameters_to_vector([item.contiguous() for item in gradients])
    direction = torch.randn_like(gradient)
    losses = []
    with torch.no_grad():
        origin = torch.nn.utils.parameters_to_vector(parameters)
        for step in 1e-7, -1e-7:
            torch.nn.utils.vector_to_parameters(origin + step * direction, parameters)
            losses.append(run_sequence(network, rows).tanh().sum().item())
    return {
        "outputs": outputs.tolist(),
        "parameter_count": len(gradient),
        "is_gradient_finite": gradient.isfinite().all().item(),
        "derivative": (gradient @ direction).item(),
        "finite_difference": (losses[0] - losses[1]) / 2e-7,
    }


def fine_tune(name):
    """Return the first and the last loss of a fit to float32 sequences."""
    network, rows = load_network(name), torch.randn(3, 32, 3)
    targets = 0.5 * rows[..., :2].tanh()
    optimizer, losses = torch.optim.LBFGS(network.parameters(), max_iter=10), []

    def compute_loss():
        optimizer.zero_grad()
        network.reset()
        loss = torch.nn.functional.mse_loss(torch.stack(list(map(network, rows))), targets)
        loss.backward()
        losses.append(loss.item())
        return loss

    optimizer.step(compute_loss)
    return losses[0], losses[-1]


def measure_saturated_gradients():
    """Return d elu(w x) / dw for x = 1000 in both dtypes, where the rejected branch overflows."""
    gradients = []
    for network in load_network("elu"), load_network("elu").float():
        network(torch.tensor([[1000.0]])).sum().backward()
        gradients.append(network.weights.grad.item())
    return gradients


def get_error_message(network, inputs):
    try:
        network(inputs)
    except ValueError as error:
        return str(error)


def measure_interface():
    network, inputs = load_network("aggregations"), torch.ones(4, 3, dtype=torch.float64)
    network(inputs).sum().backward()
    network.detach_state()
    clone = copy.deepcopy(network)
    inputs.zero_()  # The state must not be a view of the caller's tensor.
    outputs = network(torch.ones(4, 3))
    outputs.sum().backward()
    return {
        "dtype": str(outputs.dtype),
        "has_own_state": torch.equal(outputs, clone(torch.ones(4, 3))),
        "errors": [get_error_message(network, torch.ones(shape)) for shape in [(4, 2), (5, 3)]],
        "jacobian": torch.func.jacrev(load_network("labels"))(torch.ones(2)).tolist(),
        "labels": runpy.run_path("labels.py")["INPUT_NAMES"],
    }


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(1)
    rows_by_name = json.loads(Path("rows.json").read_text())
    results = {
        "cases": {
            name: measure_case(name, torch.tensor(rows, dtype=torch.float64))
            for name, rows in rows_by_name.items()
        },
        "losses": fine_tune("dense_recurrent"),
        "saturated_gradients": measure_saturated_gradients(),
        "interface": measure_interface(),
    }
    print(json.dumps(results))
