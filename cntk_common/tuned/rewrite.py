"""Copies a stock graph with its convolutional layers replaced, and its parameters shared.

`rewrite`, at the end, is the whole plan. Variables are keyed by their uid.
"""
import collections
import weakref
from typing import Dict, List, Set, Tuple

from cntk_common.engine import C, Function, Variable
from cntk_common.tuned import passes
from cntk_common.tuned.layer import Layer, Storage
from cntk_common.tuned.operators import Chain, is_pictures, recognise

Chains = Dict[str, Chain]  # by their outputs


def _in_order(outputs: List[Variable]) -> List[Function]:
    """Every node, after the nodes that it reads."""
    nodes: Dict[str, Function] = collections.OrderedDict()

    def visit(variable: Variable) -> None:
        if variable.is_output and variable.owner.uid not in nodes:
            for operand in variable.owner.inputs:
                visit(operand)
            nodes[variable.owner.uid] = variable.owner

    for output in outputs:
        visit(output)
    return list(nodes.values())


def _chains(nodes: List[Function], outputs: List[Variable], training: bool) -> Tuple[Chains, List[Function]]:
    """The chains, and the nodes that are left to CNTK.

    A node joins the chain that only it reads.
    """
    readers = collections.Counter(variable.uid for node in nodes for variable in node.inputs)
    readers.update(variable.uid for variable in outputs)
    chains: Chains = {}
    stock_nodes = []
    for node in nodes:
        chain = recognise(node, training)
        if chain is None:
            stock_nodes.append(node)
            continue
        source = chain.source.uid
        if source in chains and readers[source] == 1:
            before = chains.pop(source)
            chain = Chain(before.source, [*before.steps, *chain.steps])
        chains[node.output.uid] = chain
    return chains, stock_nodes


def _improved(chain: Chain, training: bool) -> Chain:
    steps = chain.steps
    for improve in passes.FOR_TRAINING if training else passes.FOR_INFERENCE:
        steps = improve(steps)
    return Chain(chain.source, steps)


def _channels_last(chains: Chains, stock_nodes: List[Function], outputs: List[Variable]) -> Set[str]:
    """The outputs of chains that neither CNTK's own operators nor the caller will read."""
    planar = [*outputs, *(variable for node in stock_nodes for variable in node.inputs)]
    return set(chains) - {variable.uid for variable in planar}


def _with_inputs(node: Function, inputs: List[Variable]) -> Variable:
    """A copy of one node. Placeholders stop `clone` from copying all that lies before it."""
    fed = {old: new for old, new in zip(node.inputs, inputs) if old.is_output or old.is_input}
    gaps = {old: C.placeholder(old.shape, old.dynamic_axes) for old in fed}
    copy = C.as_composite(node).clone("share", gaps)
    return copy.replace_placeholders({gaps[old]: fed[old] for old in fed}).output if fed else copy.output


def _as_layer(chain: Chain, inputs: List[Variable], output: Variable, channels_last: Set[str],
              training: bool) -> Layer:
    def storage(variable: Variable) -> Storage:
        return Storage(variable.shape, is_pictures(variable), variable.uid in channels_last)

    # Or CNTK would send zeros back through all that made them.
    constant = {operand.uid for step in chain.steps if not step.kernel.differentiates_operands
                for operand in step.operands}
    inputs = [C.stop_gradient(new).output if old.uid in constant else new
              for old, new in zip(chain.inputs, inputs)]
    return Layer(chain, inputs, [storage(old) for old in chain.inputs], storage(output), training)


def _copied(nodes: List[Function], chains: Chains, channels_last: Set[str],
            training: bool) -> Tuple[Dict[str, Variable], List[Layer]]:
    """`nodes` are the stock ones and the last of each chain, in order."""
    copies: Dict[str, Variable] = {}
    layers = []
    for node in nodes:
        chain = chains.get(node.output.uid)
        inputs = [copies.get(old.uid, old) for old in (chain.inputs if chain else node.inputs)]
        if chain:
            layers.append(_as_layer(chain, inputs, node.output, channels_last, training))
            copies[node.output.uid] = C.user_function(layers[-1]).output
        else:
            copies[node.output.uid] = _with_inputs(node, inputs)
    return copies, layers


def rewrite(functions: List[Function], training: bool) -> List[Function]:
    outputs = [function.output for function in functions]
    nodes = _in_order(outputs)
    chains, stock_nodes = _chains(nodes, outputs, training)
    chains = {uid: _improved(chain, training) for uid, chain in chains.items()}
    channels_last = _channels_last(chains, stock_nodes, outputs)
    ends = {*chains, *(node.output.uid for node in stock_nodes)}
    remaining = [node for node in nodes if node.output.uid in ends]
    copied, layers = _copied(remaining, chains, channels_last, training)
    copies = [C.combine([copied.get(output.uid, output)]) for output in outputs]
    if not training:  # CNTK never frees a UserFunction, and these hold a snapshot of the weights
        for layer in layers:
            weakref.finalize(copies[0], layer.release)
    return copies
