"""Independent answers from PyTorch and torchvision: `NAME FILE... IN.npz OUT.npz`."""
import sys

import numpy as np
import torch
import torchvision
from safetensors.torch import load_file
from torch.nn import functional

from benchmarks.torch_classifiers import alexnet
from dcgan import weights_file
from reference.pytorch import networks
from reference.pytorch.lenet import lenet


def inception(path, pictures):
    model = torchvision.models.inception_v3(aux_logits=False, init_weights=False).eval()
    assert not model.load_state_dict(load_file(path), strict=False).missing_keys
    planes = [torch.from_numpy(picture).permute(2, 0, 1)[None].float() for picture in pictures.values()]
    x = torch.cat([functional.interpolate(p, 299, mode="bilinear", antialias=True) for p in planes])
    head, model.fc = model.fc, torch.nn.Identity()
    features = model(x / 127.5 - 1)
    return {"features": features, "logits": head(features)}


def resnet50(path, inputs):
    model = torchvision.models.resnet50().eval()
    model.load_state_dict(load_file(path))
    return {"logits": model(torch.from_numpy(inputs["x"]))}


def squeezenet(inputs):
    """With random weights, since the zoo's file is not always within reach."""
    torch.manual_seed(0)
    model = torchvision.models.squeezenet1_1().eval()
    convolutions = [layer for layer in model.modules() if isinstance(layer, torch.nn.Conv2d)]
    results = {}
    for index, layer in enumerate(convolutions):
        results.update({f"w{index}": layer.weight, f"b{index}": layer.bias.normal_(std=0.1)})
    return {**results, "features": model.features(torch.from_numpy(inputs["x"]))}


def classifier(name, inputs):
    """In training mode, with CNTK's weights in the order of their layers."""
    model = {"lenet": lenet, "alexnet": alexnet}[name](dropout=0)
    for index, parameter in enumerate(model.parameters()):
        value = torch.from_numpy(inputs[str(index)])
        parameter.copy_(value.flatten(0, -2).T if parameter.ndim == 2 else value.reshape(parameter.shape))
    return {"logits": model(torch.from_numpy(inputs["x"]))}


def round_trip(source, target, inputs):
    weights = weights_file.read(weights_file.Path(source))
    G = networks.generator(weights_file.widths(weights)).eval()
    networks.load(G, weights)
    weights_file.write(weights_file.Path(target),
                       {name: networks.to_numpy(t) for name, t in networks.named_tensors(G).items()})
    return {"pictures": G(torch.from_numpy(inputs["z"]))}


if __name__ == "__main__":
    oracle, *words, source, target = sys.argv[1:]
    with torch.no_grad():
        answers = globals()[oracle](*words, dict(np.load(source)))
    np.savez(target, **{name: np.asarray(torch.as_tensor(a).detach()) for name, a in answers.items()})
