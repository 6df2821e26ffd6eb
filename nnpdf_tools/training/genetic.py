"""The genetic algorithm of NNPDF3.0 and 3.1 (arXiv:1410.8849, section 3.3.1)."""

from collections.abc import Callable

from keras import ops, tree

from nnpdf_tools.arrays import Int, Tensor
from nnpdf_tools.card.parameters import MUTANTS
from nnpdf_tools.training import backend
from nnpdf_tools.training.loss import LossTerms
from nnpdf_tools.training.model import Weights
from nnpdf_tools.training.randomness import uniform

_PROBABILITY = 0.05
_SIZE = 15.0


def generation(
    evaluate: Callable[[Weights], LossTerms],
    parent: Weights,
    key: Int[Tensor, "replica"],
    step: Int[Tensor, "replica"],
) -> tuple[Weights, LossTerms]:
    """Run one generation: return the fittest of each parent and its mutants.

    They are all evaluated as one stack. The loss terms that are returned are the parent's.
    """
    family = mutants(parent, key, step)
    terms = evaluate(tree.map_structure(lambda w: ops.reshape(w, (-1, *w.shape[2:])), family))
    loss = ops.reshape(terms.loss, (-1, 1 + MUTANTS))
    fittest = ops.argmin(ops.where(ops.isnan(loss), float("inf"), loss), axis=1)
    rows = ops.arange(loss.shape[0], dtype="int32") * (1 + MUTANTS) + ops.cast(fittest, "int32")
    return (
        tree.map_structure(lambda w: ops.take(ops.reshape(w, (-1, *w.shape[2:])), rows, 0), family),
        tree.map_structure(lambda term: term[:: 1 + MUTANTS], terms),
    )


def mutants(parent: Weights, key: Int[Tensor, "replica"], step: Int[Tensor, "replica"]) -> Weights:
    """Return each parent and then its mutants, along a new axis after that of the replicas.

    Each node mutates with probability 0.05. Its weights and its bias then move by
    15 U(-1, 1) / t^e in generation t, where e ~ U(0, 1) is drawn for each mutant and net.
    """
    nets = parent.layers[0].shape[1]
    log_t = ops.log(backend.floats(step + 1))[:, None, None, None]
    size = _SIZE * ops.exp(-log_t * uniform(key, step, 0, (MUTANTS, nets, 1)))
    layers = []
    for number in range(0, len(parent.layers), 2):
        kernel, bias = parent.layers[number : number + 2]
        mutates = uniform(key, step, number + 1, (MUTANTS, *bias.shape[1:])) < _PROBABILITY
        draws = uniform(key, step, number + 2, (MUTANTS, *bias.shape[1:], kernel.shape[-1] + 1))
        moves = (size * backend.floats(mutates))[..., None] * (2 * draws - 1)
        moves = ops.concatenate([ops.zeros_like(moves[:, :1]), moves], axis=1)
        layers += [kernel[:, None] + moves[..., :-1], bias[:, None] + moves[..., -1]]
    return Weights(tuple(layers), ops.repeat(parent.exponents[:, None], 1 + MUTANTS, axis=1))
