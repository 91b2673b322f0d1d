"""Run the PyTorch port on a fixture's inputs, and write the results for reference.compare."""
from pathlib import Path
from typing import Dict

import torch
from torch import nn

from dcgan import recipes
from reference import fixture
from reference.fixture import Tensors
from reference.pytorch.games import Dcgan, build
from reference.pytorch.networks import load, named_tensors, to_numpy
from reference.pytorch.optimiser import CntkAdam
from support import cli, files, locks


def batch(prefix: str, inputs: Tensors) -> Dict[str, torch.Tensor]:
    return {name: torch.from_numpy(value) for name, value in fixture.under(prefix, inputs).items()}


def probe(gan: Dcgan, inputs: Dict[str, torch.Tensor]) -> Dict[str, torch.Tensor]:
    results = {}

    @torch.no_grad()
    def layer_by_layer(part: str, network: nn.Sequential, h: torch.Tensor) -> torch.Tensor:
        for name, layer in network.named_children():
            results[f"{part}/{name}"] = h = layer(h)
        results.update({f"{part}/{name}": tensor.clone() for name, tensor in named_tensors(network).items()
                        if not tensor.requires_grad})
        return h

    layer_by_layer("D_fake", gan.D, layer_by_layer("G", gan.G, inputs["z"]))
    layer_by_layer("D_real", gan.D, inputs["x_real"])
    losses = {**gan.D_gradients(**inputs), **gan.G_gradients(inputs["z"])}
    results.update({name: loss.flatten() for name, loss in losses.items()})
    results.update({f"gradient/{name}": weight.grad for name, weight in weights_of(gan).items()})
    return results


def weights_of(gan: Dcgan) -> Dict[str, torch.Tensor]:
    tensors = {**named_tensors(gan.G), **named_tensors(gan.D)}
    return {name: tensor for name, tensor in tensors.items() if tensor.requires_grad}


def replay(folder: Path) -> Tensors:
    description, inputs = fixture.read_description(folder), files.read_npz(folder / fixture.INPUTS)
    settings = recipes.from_values(description["trainer"], description["settings"])
    gan = build(settings)
    for network in (gan.G, gan.D):
        load(network, fixture.under("weights/", inputs))

    results = {f"probe/{name}": to_numpy(value)
               for name, value in probe(gan, batch("probe/", inputs)).items()}

    for iteration in (1, 2, 3):
        for k in range(1, settings.D_steps + 1):
            gan.train_D(**batch(f"iteration{iteration}/D{k}/", inputs))
        gan.train_G(**batch(f"iteration{iteration}/G/", inputs))
        if iteration != 2:
            results.update({f"after{iteration}/{name}": to_numpy(w) for name, w in weights_of(gan).items()})

    weights = torch.tensor(inputs["optimiser/weights"], requires_grad=True)
    optimiser = CntkAdam([weights], settings)
    for step, gradient in enumerate(inputs["optimiser/gradients"], 1):
        weights.grad = torch.tensor(gradient)
        optimiser.step()
        results[f"optimiser/after{step}"] = to_numpy(weights)
    return {check["name"]: results[check["name"]] for check in description["checks"]}


@cli.command
def main() -> None:
    flags = cli.Parser("reference.pytorch.replay", __doc__, "fixtures/dcgan --out my_port_results")
    flags.add_argument("fixture", type=cli.path, metavar="FIXTURE_DIR")
    flags.add_argument("--out", type=cli.path, required=True, metavar="DIR", help="an empty folder")
    arguments = flags.parse_args()
    files.require_empty(arguments.out)
    results = replay(arguments.fixture)
    with locks.filling(arguments.out):
        fixture.write(arguments.out / fixture.RESULTS, results)
    print(arguments.out / fixture.RESULTS)


if __name__ == "__main__":
    main()
