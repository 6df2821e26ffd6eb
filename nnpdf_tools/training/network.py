"""The neural network of a stack of replicas: one for all flavours, or one for each."""

from collections.abc import Callable

import numpy as np
from keras import activations, ops

from nnpdf_tools.arrays import Array, Float, Tensor
from nnpdf_tools.card.parameters import Parameters

_STD_OF_TRUNCATED_NORMAL = 0.8796256610342398  # of a unit normal, cut at two sigma
_OWN_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "square": ops.square,
    "square_singlet": lambda z: ops.concatenate([z[:, :, :2] ** 2, z[:, :, 2:]], axis=2),
    "modified_tanh": lambda z: ops.abs(z) * ops.tanh(z),
    "leaky_relu": lambda z: ops.leaky_relu(z, 0.2),
}

# For each layer in turn, a kernel [replica, net, output, input] and a bias [replica, net, output].
Layers = tuple[Tensor, ...]


def draw_layers(settings: Parameters, inputs: int, random: np.random.Generator) -> Layers:
    """Draw one replica's kernels and biases. Only standard_normal has biases that are not zero."""
    layers = []
    for shape in settings.kernel_shapes(inputs):
        layers.append(_kernel(settings.initializer, shape, random))
        is_drawn = settings.initializer == "standard_normal"
        layers.append((random.standard_normal if is_drawn else np.zeros)(shape[:2]))
    return tuple(layers)


def _kernel(initializer: str, shape: tuple[int, int, int], random: np.random.Generator) -> Array:
    glorot = np.sqrt(2 / (shape[1] + shape[2]))
    if initializer.endswith("uniform"):
        limit = np.sqrt(3) * glorot if initializer == "glorot_uniform" else 0.5
        return np.asarray(random.uniform(-limit, limit, shape))
    kernel = random.standard_normal(shape)
    if initializer == "standard_normal":
        return kernel
    while (outside := np.abs(kernel) > 2).any():
        kernel[outside] = random.standard_normal(outside.sum())
    return np.asarray(kernel * glorot / _STD_OF_TRUNCATED_NORMAL)


def dropout_layer(settings: Parameters) -> int:
    """Return the second-to-last hidden layer, or the only one."""
    return max(0, len(settings.nodes_per_layer) - 3)


def run_network(
    settings: Parameters,
    layers: Layers,
    inputs: Float[Tensor, "input node"],
    dropout: Float[Tensor, "replica net unit node"] | None = None,
) -> Float[Tensor, "replica flavour node"]:
    """Run each replica's network at every node: the NN_i of the model."""
    # The nodes are the last axis because they fill whole SIMD registers.
    signal = ops.broadcast_to(inputs, (*layers[0].shape[:2], *inputs.shape))
    for number, name in enumerate(settings.activation_per_layer):
        kernel, bias = layers[2 * number : 2 * number + 2]
        activation = _OWN_ACTIVATIONS.get(name) or activations.get(name)
        signal = activation(ops.matmul(kernel, signal) + bias[..., None])
        if dropout is not None and number == dropout_layer(settings):
            signal = signal * dropout
    return ops.reshape(signal, (signal.shape[0], -1, signal.shape[-1]))
