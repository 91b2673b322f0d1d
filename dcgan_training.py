"""Train the article's DCGAN. With no data, train a small one on the built-in faces."""
import cntk_common.preflight  # noqa: F401

from typing import Dict, Optional

from cntk_common.engine import C
from cntk_common.learners import Update, adam
from dcgan import command
from dcgan.data import Draws
from dcgan.gan import Gan
from dcgan.networks import discriminator, generator
from dcgan.recipes import Z_DIM, Dcgan
from support import cli, randomness


def build(settings: Dcgan) -> Gan:
    # Inputs: standard normal noise, and BGR pictures scaled to [-1, 1].
    z = C.input_variable(Z_DIM, name="z")
    x_real = C.input_variable((3, settings.size, settings.size), name="x_real")

    # Networks. D sees real and fake batches apart, so that batch norm never mixes them.
    random = randomness.stream(settings.seed, "weights")
    G_fake = generator(z, settings.channels(settings.G_width), random)
    D_real = discriminator(x_real, settings.channels(settings.D_width), random)
    D_fake = D_real.clone(method="share", substitutions={x_real: G_fake.output})

    # Losses, on D's logit a: -log(sigmoid(a)) is softplus(-a), and -log(1 - sigmoid(a)) is
    # softplus(a). As a log of a sigmoid, CNTK's loss would stick at 85.1 with no gradient.
    G_loss = C.softplus(-D_fake)  # -log D(G(z))
    D_loss = C.softplus(-D_real) + C.softplus(D_fake)  # -log D(x) - log(1 - D(G(z)))

    # Learners: one Adam for each network. The author passes `lr=1e-4, unit_gain=False`. CNTK divides
    # that rate by the batch of 16, and without unit gain also by 1 - beta1: a real step of 1.25e-5.
    recipe = (settings.learning_rate, settings.beta1, settings.beta2, settings.clip)
    train_G = Update(G_loss, adam(G_fake.parameters, *recipe))
    train_D = Update(D_loss, adam(D_real.parameters, *recipe))

    # One iteration: a step of D, then a step of G on fresh noise.
    def iteration(draw: Draws) -> Dict[str, float]:
        D_step = train_D(x_real=draw.real(), z=draw.noise())
        G_step = train_G(z=draw.noise())
        return {"G_loss": G_step["loss"], "D_loss": D_step["loss"]}

    return Gan(G_fake, D_real, train_G, train_D, iteration)


@cli.command
def main() -> Optional[int]:
    return command.train(__doc__, build)


if __name__ == "__main__":
    main()
