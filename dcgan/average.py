"""A moving average of a network's weights, which smooths away the oscillation of GAN training."""
from cntk_common.engine import Function
from cntk_common.layers import named_tensors
from dcgan.recipes import share_of_average_kept


class MovingAverage:
    def __init__(self, network: Function, half_life: int) -> None:
        self.network, self.half_life = network.clone("clone"), half_life
        averages = named_tensors(self.network)
        self._pairs = [(averages[parameter.name], parameter) for parameter in network.parameters]

    def update(self, step: int) -> None:
        kept = share_of_average_kept(step, self.half_life)
        if kept < 1:
            for average, parameter in self._pairs:
                average.value = kept * average.value + (1 - kept) * parameter.value
