"""Fit the ranker's networks."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import torch
from ranker_cases import Case
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from kg.retrieval.ranker import Network, matrix_of

# Several small networks are averaged, since one alone varies by 0.01 with its seed.
_NETWORKS, _UNITS = 5, 12
_EPOCHS, _BATCH, _RATE, _DECAY, _MOST_NEEDS = 8, 64, 0.02, 1e-3, 8
_ABSENT = -1e4


class Examples:
    """All cases, padded to one shape, with their features standardised."""

    def __init__(self, cases: list[Case]) -> None:
        self.libraries = [case.library for case in cases]
        self.names = sorted({name for case in cases for name in case.gathered.features})
        width = max(case.meets.shape[1] for case in cases)
        features = np.zeros((len(cases), width, len(self.names)), np.float32)
        meets, real = np.zeros((len(cases), _MOST_NEEDS, width), bool), np.zeros((len(cases), width), bool)
        for at, case in enumerate(cases):
            needs, count = case.meets[:_MOST_NEEDS].shape
            features[at, :count] = matrix_of(case.gathered.features, self.names, count)
            meets[at, :needs, :count], real[at, :count] = case.meets[:needs], True
        # A rare feature is not blown up, so that its weight stays small until the data asks for more.
        self.means, self.scales = features[real].mean(axis=0), np.maximum(features[real].std(axis=0), 0.25)
        self.features, self.meets, self.real = map(torch.tensor, ((features - self.means) / self.scales, meets, real))


def fit_needed(examples: Examples, without: str = "") -> Network:
    fits = [_fit_one(examples, without, seed) for seed in range(_NETWORKS)]
    linear = np.mean([weights[:, :1] for weights, _ in fits], axis=0)
    weights = np.hstack([linear, *(weights[:, 1:] for weights, _ in fits)])
    outputs = np.concatenate([outputs for _, outputs in fits]) / _NETWORKS
    is_alive = np.abs(outputs) * np.abs(weights[:, 1:]).max(axis=0) > 1e-4
    weights = _unstandardised(weights[:, [True, *is_alive]], examples.means, examples.scales)
    return Network(examples.names, weights, outputs[is_alive])


def _fit_one(examples: Examples, without: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    torch.manual_seed(seed)
    used, sizes = (
        torch.tensor([at for at, name in enumerate(examples.libraries) if name != without]),
        Counter(examples.libraries),
    )
    # A large library counts for more than a small one, but not in proportion.
    shares = torch.tensor([sizes[name] ** -0.5 for name in examples.libraries])
    shares /= shares[used].mean()
    weights, outputs = 0.05 * torch.randn(len(examples.names), _UNITS + 1), 0.1 * torch.randn(_UNITS)
    biases = torch.tensor([-5.0] + [0.0] * _UNITS)
    optimizer = torch.optim.Adam([part.requires_grad_() for part in (weights, biases, outputs)], _RATE)
    batches = [batch for _ in range(_EPOCHS) for batch in used[torch.randperm(len(used))].split(_BATCH)]
    rates = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.01, len(batches))
    for batch in batches:
        sums = examples.features[batch] @ weights + biases
        losses = _losses(sums[..., 0] + sums[..., 1:].relu() @ outputs, examples.meets[batch], examples.real[batch])
        ((losses * shares[batch]).mean() + _DECAY * (weights.square().sum() + outputs.square().sum())).backward()
        for finish in (optimizer.step, optimizer.zero_grad, rates.step):
            finish()
    return torch.vstack([weights, biases]).detach().numpy(), outputs.detach().numpy()


def _losses(log_odds: torch.Tensor, meets: torch.Tensor, real: torch.Tensor) -> torch.Tensor:
    """One part makes the chances true. The other puts something that meets each need above all that is not needed."""
    is_needed, is_met = meets.any(1), meets.any(2)
    each = binary_cross_entropy_with_logits(log_odds, is_needed.float(), reduction="none") * real
    pointwise = each.sum(1) / is_needed.sum(1).clamp(min=1)
    meeting = log_odds[:, None].masked_fill(~meets, _ABSENT).logsumexp(2)
    rest = log_odds.masked_fill(is_needed | ~real, _ABSENT).logsumexp(1)[:, None]
    listwise = (softplus(rest - meeting) * is_met).sum(1) / is_met.sum(1).clamp(min=1)
    return (pointwise + 2 * listwise) / 3


@dataclass
class Asked:
    """One search, as the confidence model sees it."""

    library: str
    size: str
    # "labelled" for a question as it was labelled, and otherwise how it was made.
    kind: str
    is_answered: bool
    signs: dict[str, float]


def fit_answered(asked: list[Asked], names: list[str], odds: float) -> Network:
    """Logistic regression. `odds` questions are answerable for each that is not, with or without an adapter."""
    signs = np.vstack([matrix_of(one.signs, names, 1) for one in asked])
    means, scales = signs.mean(axis=0), signs.std(axis=0) + 1e-6
    groups = [(one.is_answered, "is_adapted" in names and one.signs["is_adapted"]) for one in asked]
    sizes = Counter(groups)
    shares = torch.tensor([(odds if group[0] else 1) * (1 + group[1]) / sizes[group] for group in groups])
    inputs, labels = torch.tensor((signs - means) / scales), torch.tensor([float(one.is_answered) for one in asked])
    weights = torch.zeros(len(names) + 1, dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.LBFGS([weights], max_iter=300, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        each = binary_cross_entropy_with_logits(inputs @ weights[:-1] + weights[-1], labels.double(), reduction="none")
        (total := (each * shares).sum() / shares.sum() + _DECAY * weights[:-1].square().sum()).backward()
        return total

    optimizer.step(loss)
    return Network(names, _unstandardised(weights.detach().numpy()[:, None], means, scales), np.zeros(0))


def _unstandardised(weights: np.ndarray, means: np.ndarray, scales: np.ndarray) -> np.ndarray:
    scaled = weights[:-1] / scales[:, None]
    return np.vstack([scaled, weights[-1] - means @ scaled])
