"""Preset `stable`: the article's game for a few hundred pictures. docs/results.md weighs each change."""
from typing import Dict

import numpy as np

from cntk_common.engine import C, Function
from cntk_common.layers import translated
from cntk_common.learners import Update, adam
from dcgan import anchors
from dcgan.average import MovingAverage
from dcgan.data import Draws
from dcgan.gan import Gan
from dcgan.networks import discriminator, generator
from dcgan.recipes import WEIGHT_DEVIATION, Z_DIM, Stable
from support import randomness


def _rescale_to_he(D: Function) -> None:
    """Without batch norm, the article's small weights let the signal fade (He et al. 2015)."""
    for weight in D.parameters:
        if weight.name.endswith(".weight") and weight.name != "D_out.weight":
            weight.value = weight.value / WEIGHT_DEVIATION * np.sqrt(2 / np.prod(weight.shape[1:]))


def build(settings: Stable) -> Gan:
    size = settings.size
    z = C.input_variable(Z_DIM, name="z")
    x_real = C.input_variable((3, size, size), name="x_real")
    random = randomness.stream(settings.seed, "weights")
    G = generator(z, settings.channels(settings.G_width), random)
    D = discriminator(x_real, settings.channels(settings.D_width), random, normalised=settings.D_batch_norm)
    if not settings.D_batch_norm:
        _rescale_to_he(D)
    average = MovingAverage(G, settings.average_half_life)

    def judged(pictures: Function, shifts: str) -> Function:
        seen = translated(pictures, C.input_variable((2, 1, 1), name=shifts))
        gap = C.placeholder(x_real.shape, x_real.dynamic_axes)  # or `seen` would be cloned too
        return D.clone("share", {x_real: gap}).replace_placeholders({gap: seen})

    D_real, D_fake = judged(x_real, "real_shifts"), judged(G, "fake_shifts")
    G_loss, D_loss = C.softplus(-D_fake), C.softplus(-D_real) + C.softplus(D_fake)
    if settings.anchor_weight:
        distance = C.reduce_mean(C.abs(G - x_real), C.Axis.all_static_axes())
        G_loss += settings.anchor_weight * C.input_variable(1, name="anchored") * distance
    recipe = (settings.learning_rate, settings.beta1, settings.beta2)
    train_G = Update(G_loss, adam(G.parameters, *recipe))
    train_D = Update(D_loss, adam(D.parameters, *recipe))

    def iteration(draw: Draws) -> Dict[str, float]:
        def shifts() -> np.ndarray:
            return np.float32(draw.shifts(settings.reach)[..., None, None])

        real = draw.real()
        D_step = train_D(x_real=real, z=draw.noise(), real_shifts=shifts(), fake_shifts=shifts())
        G_step = train_G(**anchors.G_inputs(draw, real, settings), fake_shifts=shifts())
        average.update(draw.step)
        return {"G_loss": G_step["loss"], "D_loss": D_step["loss"]}

    return Gan(G, D, train_G, train_D, iteration, G_average=average.network)
