"""PyTorch's side of each row: float32, channels-last, fused optimisers, batch norm folded for
inference, and this project's input pipeline, so that only the engine differs.

`eager|compiled CASE ARGUMENT...` is timed inside the process, and `predict` and `generate` as commands.
"""
import itertools
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any, Callable, Dict, Iterable, Iterator

import numpy as np
import torch
from more_itertools import chunked, sliced
from torch import nn

from benchmarks import inputs, torch_classifiers
from benchmarks.measure import Work, serve
from classify import settings as classify_settings
from classify.classifier import EVALUATION_BATCH
from classify.dataset import Dataset
from classify.networks import resnet50
from classify.preprocessing import Preprocessing
from dcgan import data, weights_file
from inception_score.features import prepare
from reference.pytorch import games, networks
from reference.pytorch.lenet import lenet
from support import files
from support.pictures import images, listing
from support.pictures.decoding import decode_or_skip
from support.threads import map_ahead


def as_input(batch: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(batch).contiguous(memory_format=torch.channels_last)


def for_inference(model: nn.Module) -> nn.Module:
    for module in model.eval().modules():
        children = list(module.named_children())
        for (name, conv), (norm_name, norm) in zip(children, children[1:]):
            if isinstance(norm, nn.BatchNorm2d):
                transposed = isinstance(conv, nn.ConvTranspose2d)
                setattr(module, name, nn.utils.fuse_conv_bn_eval(conv, norm, transposed))
                setattr(module, norm_name, nn.Identity())
    return model.requires_grad_(False).to(memory_format=torch.channels_last)


def frozen_resnet50() -> nn.Module:
    import torchvision
    from safetensors.torch import load_file

    with torch.device("meta"):
        model = torchvision.models.resnet50()
    path, = files.cache_folder("weights").glob(f"{resnet50.WEIGHTS.name}-*")
    model.load_state_dict(load_file(path), assign=True)
    model.fc = nn.Identity()
    return for_inference(model)


def in_eights(pictures: Iterable[np.ndarray]) -> Iterator[torch.Tensor]:
    return (as_input(np.stack(batch)) for batch in chunked(pictures, 8))


def maybe_compiled(model: nn.Module) -> Any:
    # Not `model.compile()`, which leaves an nn.Sequential as it is.
    is_wanted = sys.argv[1] == "compiled"
    return torch.compile(model, dynamic=False, options={"freezing": True}) if is_wanted else model


def gan(name: str, size: int, batch_size: int, iterations: int) -> Work:
    settings = inputs.gan_settings(name, size, batch_size)
    built, draws = games.build(settings), inputs.endless_draws(settings)
    built.G = maybe_compiled(built.G)
    if name != "GP":  # torch.compile has no second derivatives
        built.D = maybe_compiled(built.D)
    return lambda: [built.iteration(draw) for draw in itertools.islice(draws, iterations)]


def inception(count: int) -> Work:
    import torchvision

    model = for_inference(torchvision.models.inception_v3(aux_logits=False, init_weights=False))
    pictures = [inputs.photo(n, 64, 64) for n in range(count)]
    evaluate = torch.no_grad()(maybe_compiled(model))
    return lambda: [evaluate(x) for x in in_eights(map_ahead(prepare, pictures, ahead=4))]


def epoch(preset: str, folder: str, batch_size: int) -> Work:
    import torchvision

    settings = replace(classify_settings.PRESETS[preset], data=folder, batch_size=batch_size)
    dataset = Dataset(settings)
    frozen = torch.no_grad()(maybe_compiled(frozen_resnet50())) if settings.network == "resnet50" else None
    model = {"lenet": lenet, "alexnet": torch_classifiers.alexnet,
             "squeezenet": lambda dropout: torchvision.models.squeezenet1_1(num_classes=2),
             "resnet50": lambda dropout: nn.Linear(2048, 2)}[settings.network](settings.dropout)
    model = maybe_compiled(model.to(memory_format=torch.channels_last))
    optimiser = (torch.optim.SGD(model.parameters(), settings.learning_rate, settings.momentum, fused=True)
                 if settings.optimiser == "sgd" else
                 torch.optim.Adam(model.parameters(), settings.learning_rate, fused=True))

    def ahead(make: Callable[[np.ndarray], np.ndarray], batches: Iterable[np.ndarray]
              ) -> Iterator[torch.Tensor]:
        return map_ahead(lambda rows: as_input(make(rows)), batches, threads=1)

    def work() -> None:
        training = [dataset.batch(step) for step in range(dataset.batches_per_epoch)]
        validation = sliced(dataset.validation, EVALUATION_BATCH)
        streams = [ahead(lambda rows: dataset.augmented(rows, 0), training), ahead(dataset.plain, validation)]
        if frozen:
            everything = sliced(np.arange(len(dataset.store)), 8)
            features = torch.cat([frozen(x) for x in ahead(dataset.plain, everything)])
            streams = [(features[rows] for rows in part) for part in (training, validation)]
        model.train()
        for rows, x in zip(training, streams[0]):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(x), torch.from_numpy(dataset.labels[rows])).backward()
            optimiser.step()
        with torch.inference_mode():
            torch.cat([model.eval()(x) for x in streams[1]])
    return work


def predict(folder: str) -> None:
    model, how = nn.Sequential(frozen_resnet50(), nn.Linear(2048, 2)), Preprocessing(resize=256)
    paths = listing.files_in(Path(folder))
    decoded = decode_or_skip(paths, lambda path: how.normalised([how.cropped(how.decode(path))])[0])
    with torch.inference_mode():
        for x in in_eights(x for _, x in decoded):
            print(model(x).softmax(1).max(1))


def generate(path: str, count: str, out: str) -> None:
    weights = weights_file.read(Path(path))
    G = networks.generator(weights_file.widths(weights))
    networks.load(G, weights)
    G = for_inference(G)
    Path(out).mkdir()
    pictures = (picture for z in torch.randn(int(count), 100).split(16)
                for picture in data.to_pictures(G(z).numpy()))
    list(map_ahead(lambda pair: images.write(Path(out, f"{pair[0]}.png"), pair[1]),
                   enumerate(pictures), ahead=16))


if __name__ == "__main__":
    commands: Dict[str, Callable[..., None]] = {"predict": predict, "generate": generate}
    if sys.argv[1] in commands:
        commands[sys.argv[1]](*sys.argv[2:])
    else:
        serve({"gan": gan, "inception": inception, "epoch": epoch}, sys.argv[2:])
