"""The port's results for the scorer's fixture: torchvision's Inception-v3, and the textbook formulas."""
from pathlib import Path
from typing import Any, Mapping, Tuple

import torch
import torchvision
from safetensors.torch import load
from torch import Tensor, nn

from inception_score.weights import WEIGHTS
from reference import fixture
from reference.fixture import Tensors
from reference.pytorch.networks import to_numpy
from support import downloads
from support.pictures import images


def resized(path: Path) -> Tensor:
    planes = torch.tensor(images.read(path)).permute(2, 0, 1)[None].float()
    return nn.functional.interpolate(planes, 299, mode="bilinear", antialias=True) / 127.5 - 1


def features_and_logits(x: Tensor) -> Tuple[Tensor, Tensor]:
    model = torchvision.models.inception_v3(aux_logits=False, init_weights=False).eval().to(x.device)
    assert not model.load_state_dict(load(downloads.fetch(WEIGHTS)), strict=False).missing_keys
    head, model.fc = model.fc, nn.Identity()
    features = model(x)
    return features, head(features)


def inception_scores(logits: Tensor, splits: int) -> Tensor:
    p = logits.softmax(1).unflatten(0, (splits, -1))
    return (p * (p / p.mean(1, keepdim=True)).log()).sum(2).mean(1).exp()


def fid(a: Tensor, b: Tensor) -> Tensor:
    Ca, Cb = a.T.cov(), b.T.cov()
    overlap = torch.linalg.eigvals(Ca @ Cb).sqrt().real.sum()
    return (a.mean(0) - b.mean(0)).square().sum() + Ca.trace() + Cb.trace() - 2 * overlap


def kid(a: Tensor, b: Tensor) -> Tensor:
    def kernel(x: Tensor, y: Tensor) -> Tensor:
        return (x @ y.T / x.shape[1] + 1) ** 3

    def within(x: Tensor) -> Tensor:
        return kernel(x, x)[~torch.eye(len(x), dtype=torch.bool)].mean()
    return within(a) + within(b) - 2 * kernel(a, b).mean()


def coverage(points: Tensor, manifold: Tensor, neighbours: int) -> Tensor:
    radii = torch.cdist(manifold, manifold).kthvalue(neighbours + 1).values  # the first is the point itself
    return (torch.cdist(points, manifold) <= radii).any(1).double().mean()


@torch.no_grad()
def replay(folder: Path, description: Mapping[str, Any], inputs: Tensors, device: str) -> Tensors:
    splits, neighbours, stride = map(description["settings"].get, ("splits", "neighbours", "stride"))
    x = torch.cat([resized(path) for path in fixture.picture_files(folder)])
    features, logits = features_and_logits(x.to(device))
    fake, real = (torch.from_numpy(inputs[f"metrics/{name}"]) for name in ("fake", "real"))
    scores = inception_scores(torch.from_numpy(inputs["metrics/logits"]), splits)
    results = {"pipeline/x": x[..., ::stride, ::stride], "network/features": features,
               "network/logits": logits, "metrics/inception_score": scores.mean(),
               "metrics/inception_score_std": scores.std(correction=0),
               "metrics/fid": fid(fake, real), "metrics/kid": kid(fake, real),
               "metrics/precision": coverage(fake, real, neighbours),
               "metrics/recall": coverage(real, fake, neighbours)}
    return {name: to_numpy(tensor) for name, tensor in results.items()}
