"""The metrics, as pure float64 functions of logits (n, classes) or features (n, d)."""
from typing import Iterator, Tuple

import numpy as np

_BLOCK = 512  # rows of an n x n matrix at a time, so that memory grows with n and not its square


def inception_score(logits: np.ndarray, splits: int) -> Tuple[float, float]:
    """exp E[KL(p(y|x) || p(y))] on consecutive splits: their mean and standard deviation."""
    scores = []
    for split in range(splits):
        part = logits[split * len(logits) // splits:(split + 1) * len(logits) // splits]
        log_p = part.astype(np.float64) - part.max(1, keepdims=True)
        log_p -= np.log(np.exp(log_p).sum(1, keepdims=True))
        p = np.exp(log_p)
        log_marginal = np.log(np.maximum(p.mean(0), np.finfo(np.float64).tiny))
        scores.append(np.exp((p * (log_p - log_marginal)).sum(1).mean()))
    return float(np.mean(scores)), float(np.std(scores))


def _mean_and_root(features: np.ndarray) -> Tuple[np.ndarray, np.ndarray]:
    """The mean, and an R of at most d rows whose R'R is the covariance."""
    mean = features.mean(0, dtype=np.float64)
    root = np.empty((0, features.shape[1]))
    for start in range(0, len(features), 16 * _BLOCK):
        root = np.vstack([root, features[start:start + 16 * _BLOCK] - mean])
        if len(root) > root.shape[1]:
            root = np.linalg.qr(root, mode="r")
    return mean, root / np.sqrt(len(features) - 1)


def frechet_distance(a: np.ndarray, b: np.ndarray) -> float:
    """FID (Heusel et al. 2017). The trace of (Ca Cb)^1/2 is the sum of Ra Rb's singular values,
    which stays real and exact when there are fewer pictures than features."""
    (mean_a, root_a), (mean_b, root_b) = _mean_and_root(a), _mean_and_root(b)
    overlap = np.linalg.svd(root_a @ root_b.T, compute_uv=False).sum()
    spread = np.square(root_a).sum() + np.square(root_b).sum() - 2 * overlap
    return max(0.0, float(np.square(mean_a - mean_b).sum() + spread))


def _products(a: np.ndarray, b: np.ndarray) -> Iterator[Tuple[slice, np.ndarray]]:
    b = b.astype(np.float64)
    for start in range(0, len(a), _BLOCK):
        rows = slice(start, start + _BLOCK)
        yield rows, a[rows].astype(np.float64) @ b.T


def _squared_lengths(a: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", a, a, dtype=np.float64)


def kernel_distance(a: np.ndarray, b: np.ndarray) -> float:
    """KID (Binkowski et al. 2018): the unbiased squared MMD under (x.y / d + 1)^3, on all pairs."""
    def kernel(products: np.ndarray) -> float:
        shifted = products / a.shape[1] + 1
        return float((shifted * shifted * shifted).sum())

    def total(x: np.ndarray, y: np.ndarray) -> float:
        return sum(kernel(block) for _, block in _products(x, y))

    def within(x: np.ndarray) -> float:
        return (total(x, x) - kernel(_squared_lengths(x))) / (len(x) * (len(x) - 1))

    return within(a) + within(b) - 2 * total(a, b) / (len(a) * len(b))


def _squared_distances(a: np.ndarray, b: np.ndarray) -> Iterator[np.ndarray]:
    lengths_a, lengths_b = _squared_lengths(a), _squared_lengths(b)
    return (lengths_a[rows, None] + lengths_b - 2 * block for rows, block in _products(a, b))


def coverage(points: np.ndarray, manifold: np.ndarray, k: int = 3) -> float:
    """The share of `points` in any ball that reaches from a `manifold` row to its kth neighbour.

    Precision is coverage(fake, real) and recall is coverage(real, fake) (Kynkaanniemi et al. 2019).
    """
    radii = np.concatenate([np.partition(block, k)[:, k].copy()
                            for block in _squared_distances(manifold, manifold)])
    radii += 1e-12 * _squared_lengths(manifold)  # so that rounding cannot put a copy outside
    inside = [(block <= radii).any(1) for block in _squared_distances(points, manifold)]
    return float(np.concatenate(inside).mean())


def nearest(points: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
    """(len(points), count) rows of `among`, nearest first."""
    return np.concatenate([np.argsort(block)[:, :count] for block in _squared_distances(points, among)])


def likeness(points: np.ndarray, among: np.ndarray, passed_over: int = 0) -> float:
    """Of pictures as rows of pixels: the median correlation with the most alike, whatever their shades."""
    def unit(rows: np.ndarray) -> np.ndarray:
        centred = rows - rows.mean(1, keepdims=True)
        return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9)
    return float(np.median(np.sort(unit(points) @ unit(among).T)[:, -1 - passed_over]))


def variety(pictures: np.ndarray) -> float:
    """0 for one face in several shades."""
    return 1 - likeness(pictures, pictures, passed_over=1)  # the most alike is itself
