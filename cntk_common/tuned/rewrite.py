"""Copies a stock graph with its convolutional layers replaced, and its parameters shared.

`rewrite`, at the end, is the whole plan. Variables are keyed by their uid.
"""
import collections
import weakref
from typing import Dict, List, Set, Tuple

from more_itertools import one

from cntk_common.engine import C, Function, Variable
from cntk_common.tuned import passes
from cntk_common.tuned.layer import Layer, Storage
from cntk_common.tuned.operators import Step, is_pictures, recognise
from cntk_common.tuned.program import Program

Programs = Dict[str, Program]  # by their outputs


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


def _grouped(nodes: List[Function], outputs: List[Variable],
             training: bool) -> Tuple[List[List[Step]], List[Function]]:
    """The steps of each layer, and the nodes that are left to CNTK.

    CNTK copies what a layer gives it, so the fewer the better: a node joins the layer that alone reads it.
    """
    layers: Dict[str, List[Step]] = collections.defaultdict(list)  # by their outputs
    readers: Dict[str, Set[str]] = collections.defaultdict(set)  # layers, stock nodes and the caller
    for variable in outputs:
        readers[variable.uid].add("caller")
    stock_nodes = []
    for node in reversed(nodes):
        step, owner = recognise(node, training), node.uid
        if step:
            its_readers = readers[step.output.uid]
            joins = len(its_readers) == 1 and one(its_readers) in layers
            owner = one(its_readers) if joins else step.output.uid
            layers[owner].insert(0, step)
        else:
            stock_nodes.append(node)
        for variable in node.inputs:
            readers[variable.uid].add(owner)
    return list(layers.values()), stock_nodes


def _improved(steps: passes.Steps, training: bool) -> Program:
    for improve in passes.FOR_TRAINING if training else passes.FOR_INFERENCE:
        steps = improve(steps)
    return Program(steps)


def _channels_last(programs: Programs, stock_nodes: List[Function], outputs: List[Variable]) -> Set[str]:
    """The outputs of layers that neither CNTK's own operators nor the caller will read."""
    planar = [*outputs, *(variable for node in stock_nodes for variable in node.inputs)]
    return set(programs) - {variable.uid for variable in planar}


def _with_inputs(node: Function, inputs: List[Variable]) -> Variable:
    """A copy of one node. Placeholders stop `clone` from copying all that lies before it."""
    fed = {old: new for old, new in zip(node.inputs, inputs) if old.is_output or old.is_input}
    gaps = {old: C.placeholder(old.shape, old.dynamic_axes) for old in fed}
    copy = C.as_composite(node).clone("share", gaps)
    return copy.replace_placeholders({gaps[old]: fed[old] for old in fed}).output if fed else copy.output


def _as_layer(program: Program, inputs: List[Variable], output: Variable, channels_last: Set[str],
              training: bool) -> Layer:
    def storage(variable: Variable) -> Storage:
        return Storage(variable.shape, is_pictures(variable), variable.uid in channels_last)

    # Or CNTK would send zeros back through all that made them.
    inputs = [new if old.uid in program.differentiated else C.stop_gradient(new).output
              for old, new in zip(program.inputs, inputs)]
    return Layer(program, inputs, [storage(old) for old in program.inputs], storage(output), training)


def _copied(nodes: List[Function], programs: Programs, channels_last: Set[str],
            training: bool) -> Dict[str, Variable]:
    """`nodes` are the stock ones and the last of each layer, in order."""
    copies: Dict[str, Variable] = {}
    for node in nodes:
        program = programs.get(node.output.uid)
        inputs = [copies.get(old.uid, old) for old in (program.inputs if program else node.inputs)]
        if program:
            layer = _as_layer(program, inputs, node.output, channels_last, training)
            copies[node.output.uid] = C.user_function(layer).output
        else:
            copies[node.output.uid] = _with_inputs(node, inputs)
    return copies


def rewrite(functions: List[Function], training: bool) -> List[Function]:
    outputs = [function.output for function in functions]
    nodes = _in_order(outputs)
    groups, stock_nodes = _grouped(nodes, outputs, training)
    programs = {steps[-1].output.uid: _improved(steps, training) for steps in groups}
    channels_last = _channels_last(programs, stock_nodes, outputs)
    ends = {*programs, *(node.output.uid for node in stock_nodes)}
    remaining = [node for node in nodes if node.output.uid in ends]
    copied = _copied(remaining, programs, channels_last, training)
    copies = [C.combine([copied.get(output.uid, output)]) for output in outputs]
    if not training:  # CNTK never frees a UserFunction, and these hold a snapshot of the weights
        for program in programs.values():
            weakref.finalize(copies[0], program.release)
    return copies
