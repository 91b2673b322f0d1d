"""Algorithm 1, line by line. Its open values are those of Gulrajani et al. 2017."""
from typing import Dict

from cntk_common.engine import C
from cntk_common.learners import Update, adam
from dcgan.data import Draws
from dcgan.gan import Gan
from dcgan.networks import discriminator, generator
from dcgan.recipes import Z_DIM, GradientPenalty
from gradient_penalty.penalty import input_gradient, norm
from support import randomness


def build(settings: GradientPenalty) -> Gan:
    picture = (3, settings.size, settings.size)
    z = C.input_variable(Z_DIM, name="z")
    x_real = C.input_variable(picture, name="x_real")
    mix = C.input_variable((1, 1, 1), name="mix")  # one number for each sample

    # Lines 1-2. The penalty is per sample, so the critic has no batch norm.
    random = randomness.stream(settings.seed, "weights")
    G_fake = generator(z, settings.channels(settings.G_width), random)
    D_real = discriminator(x_real, settings.channels(settings.D_width), random, normalised=False)
    D_fake = D_real.clone(method="share", substitutions={x_real: G_fake.output})

    # Line 8: points between real and fake pictures.
    x_mixed = mix * x_real + (1 - mix) * G_fake

    # Lines 9-11. As printed, line 11 has real minus fake, which would not oppose line 15.
    wasserstein = D_real - D_fake
    gradient_norm = norm(input_gradient(D_real, at=x_mixed))
    penalty = C.square(gradient_norm - 1)
    D_loss = settings.penalty_weight * penalty - wasserstein

    # Line 14.
    G_loss = -D_fake

    recipe = (settings.learning_rate, settings.beta1, settings.beta2)
    train_G = Update(G_loss, adam(G_fake.parameters, *recipe))
    train_D = Update(D_loss, adam(D_real.parameters, *recipe),
                     wasserstein=wasserstein, gradient_norm=gradient_norm, penalty=penalty)

    def iteration(draw: Draws) -> Dict[str, float]:
        # Lines 4-12: k steps of the critic, each on new noise, pictures and mixing numbers.
        D_steps = [train_D(z=draw.noise(), x_real=draw.real(), mix=draw.uniform(1, 1, 1))
                   for _ in range(settings.critic_steps)]
        # Lines 13-15: one step of the generator.
        G_step = train_G(z=draw.noise())

        D_means = {name: sum(step[name] for step in D_steps) / len(D_steps) for name in D_steps[0]}
        return {"G_loss": G_step["loss"], "D_loss": D_means.pop("loss"), **D_means}

    return Gan(G_fake, D_real, train_G, train_D, iteration, is_critic=True)
