"""The tuned path against stock CNTK, from single operators up."""
import ctypes
import gc
import re
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import assume, given, strategies

from cntk_common import layers, models, tuned
from cntk_common.batch_statistics import StatisticsFitter
from cntk_common.engine import C
from cntk_common.learners import Update, adam
from cntk_common.tuned import convolution, dnnl, passes, winograd
from cntk_common.tuned.convolution import FrozenConvolution
from support import machine
from tests.helpers import assert_close, run

sides, channels = strategies.integers(3, 12), strategies.sampled_from([1, 3, 5, 16, 20, 36])


def is_rewritten(function):
    nodes = C.logging.graph.depth_first_search(function, lambda node: isinstance(node, C.Function))
    return not {node.op_name for node in nodes} & {"Convolution", "Pooling", "BatchNormalization"}


def check(build, shape, batch=3):
    """Equal outputs and gradients in training, and equal outputs in inference."""
    random = np.random.RandomState(0)
    x = C.input_variable(shape, needs_gradient=True)
    y = build(x, random)
    loss = C.reduce_sum(y * random.standard_normal(y.shape).astype("f"), C.Axis.all_static_axes())
    data, wrt = random.standard_normal((batch, *shape)).astype("f"), [x, *y.parameters]
    results = []
    for graph in (loss, *tuned.for_training(loss)):
        gradients, value = graph.grad({x: data}, wrt, [graph.output])
        gradients = gradients if len(wrt) > 1 else {x: gradients}
        results.append([*(gradients[v] for v in wrt), *layers.get_weights(y).values()])
    assert is_rewritten(graph)
    for expected, actual in zip(*results):
        assert_close(actual, expected, 1e-4)
    for length in (batch, 1):
        assert_close(models.evaluator(y)(data[:length]), y.eval(data[:length]), 1e-4)


@given(channels, channels, sides, sides, strategies.sampled_from([(1, 1), (3, 3), (5, 5), (1, 3), (3, 1)]),
       strategies.integers(1, 2), strategies.booleans(), strategies.booleans(), strategies.integers(1, 4))
def test_convolution(inputs, outputs, height, width, size, stride, pad, biased, batch):
    assume(size[0] <= height and size[1] <= width)
    check(lambda x, r: layers.convolution(x, "c", r.randn(outputs, inputs, *size),
                                          r.randn(outputs) if biased else None, stride, pad),
          (inputs, height, width), batch)


@given(channels, channels, strategies.integers(3, 9), strategies.sampled_from([3, 5]), strategies.booleans())
def test_transposed_convolution(inputs, outputs, side, size, biased):
    check(lambda x, r: C.tanh(layers.convolution(x, "c", r.randn(inputs, outputs, size, size) / 9,
                                                 r.randn(outputs) if biased else None, 2, transposed=True)),
          (inputs, side, side))


@given(channels, strategies.sampled_from([5, 16]), sides, sides, strategies.sampled_from([3, 5]),
       strategies.booleans(), strategies.booleans(), strategies.booleans(),
       strategies.sampled_from([1, 10 ** 6]))
def test_winograds_convolution(inputs, outputs, height, width, size, transposed, pad, biased, group):
    assume(size <= min(height, width))

    def build(x, random):
        shape = (inputs, outputs) if transposed else (outputs, inputs)
        weight, bias = random.randn(*shape, size, size) / 9, random.randn(outputs) if biased else None
        return C.tanh(layers.convolution(x, "c", weight, bias, 1 + transposed, pad, transposed))

    with mock.patch.object(convolution, "_least_batch", return_value=2) as asked:  # one picture goes directly
        with mock.patch.object(winograd, "GROUP_FLOATS", group):
            check(build, (inputs, height, width))
    assert asked.called


@given(channels, sides, strategies.sampled_from([(2, 2, False), (3, 2, False), (3, 2, True), (3, 1, True)]))
def test_max_pooling(depth, side, geometry):
    check(lambda x, r: layers.max_pool(x, *geometry), (depth, side, side))


@pytest.mark.parametrize("build", [
    lambda x, r: C.pooling(x, C.AVG_POOLING, (3, 3), (1, 1), [False, True, True], include_pad=True),
    lambda x, r: layers.global_average(x),
    lambda x, r: C.local_response_normalization(x * 30, 2, 2.0, 1e-2, 0.75),
    lambda x, r: C.relu(C.splice(C.tanh(x), x, layers.leaky_relu(x), axis=0)),
    lambda x, r: C.relu(layers.convolution(x, "c", r.randn(16, 16, 3, 3), r.randn(16)) + x),
    lambda x, r: layers.convolution(C.pad(x, [(0, 0), (3, 0), (3, 0)]), "c", r.randn(8, 16, 5, 5),
                                    stride=4, pad=False),
    lambda x, r: layers.leaky_relu(layers.batch_norm(layers.convolution(x, "c", r.randn(7, 16, 3, 3)), "c")),
    lambda x, r: C.relu(layers.batch_norm(
        layers.convolution(x, "c", r.randn(16, 8, 5, 5), stride=2, transposed=True), "c")),
])
def test_layers(build):
    check(build, (16, 6, 6))


@pytest.mark.parametrize("left_out", [*passes.FOR_INFERENCE, passes.rectify_in_batch_norm])
def test_any_pass_may_be_left_out(left_out, monkeypatch):
    for name in ("FOR_TRAINING", "FOR_INFERENCE"):
        monkeypatch.setattr(passes, name, [each for each in getattr(passes, name) if each is not left_out])

    def build(x, random):
        h = C.tanh(layers.convolution(x, "a", random.randn(5, 4, 3, 3) / 9, random.randn(5)))
        return C.relu(layers.batch_norm(layers.convolution(h, "b", random.randn(6, 5, 3, 3)), "b"))
    check(build, (4, 9, 9))


def test_the_passes_make_a_layer_one_kernel_for_inference():
    from cntk_common.tuned import rewrite  # loads CNTK

    h = layers.convolution(C.input_variable((4, 9, 9)), "c", np.ones((5, 4, 3, 3)), np.ones(5))
    y = C.relu(layers.batch_norm(h, "c"))
    (steps,), _ = rewrite._grouped(rewrite._in_order([y.output]), [y.output], training=False)
    call, = rewrite._improved(steps, training=False)._calls
    assert isinstance(call.kernel.kernel, FrozenConvolution) and len(call.reads) == 1
    assert len(steps) == 4  # the passes left their input as it was


@given(strategies.lists(strategies.tuples(strategies.sampled_from("cstmk"), strategies.integers(0, 9)),
                        min_size=2, max_size=8))
def test_branching_graphs(plan):
    """Sums, shared weights and operators left to CNTK, which each read the last value and any earlier."""
    def build(x, random):
        shared, values = layers.parameter(random.randn(4, 4, 3, 3) / 6, "shared.weight"), [x]
        operators = {"c": lambda h, other: layers.convolve(h, shared),
                     "s": lambda h, other: h + C.tanh(other),
                     "t": lambda h, other: C.tanh(h),
                     "m": lambda h, other: h * C.tanh(other),
                     "k": lambda h, other: layers.convolve(other, shared) + h}
        for kind, earlier in [("c", 0), *plan]:
            values.append(operators[kind](values[-1], values[earlier % len(values)]))
        return values[-1]
    check(build, (4, 9, 9))


def test_residual_blocks_make_one_layer():
    h = C.input_variable((4, 9, 9))
    for name in "abc":
        h = C.relu(layers.convolution(h, name, np.ones((4, 4, 3, 3))) + h)
    for copy in (tuned.for_inference(h), *tuned.for_training(h)):
        nodes = C.logging.graph.depth_first_search(copy, lambda node: isinstance(node, C.Function))
        assert len([node for node in nodes if node.op_name != "Combine"]) == 1


def test_the_c_functions_are_declared_as_in_onednns_headers():
    headers = "".join(path.read_text("utf-8") for path in Path(sys.prefix).glob("include/oneapi/dnnl/*.h"))
    by_value = {"float": ctypes.c_float, "unsigned": ctypes.c_uint, "size_t": ctypes.c_size_t,
                "dnnl_dim_t": ctypes.c_int64, "dnnl_dims_t": dnnl.Dims, "int": ctypes.c_int,
                "int32_t": ctypes.c_int32}
    pointers = {"void": ctypes.c_void_p, "dnnl_exec_arg_t": ctypes.POINTER(dnnl.Argument)}

    def expected(parameter):
        kind = parameter.replace("const ", "").split()[0]
        if "*" in parameter:
            return pointers.get(kind, dnnl.NEW)
        is_enum = f"}} {kind};" in headers
        return ctypes.c_int if is_enum else by_value.get(kind, ctypes.c_void_p)

    for name, declared in dnnl.PARAMETERS.items():
        parameters = re.search(rf"DNNL_API\s+dnnl_{name}\(([^)]*)\)", headers).group(1).split(",")
        assert declared == list(map(expected, parameters)), name


@pytest.mark.parametrize("side", [5, 16])  # oneDNN's kernel, and Winograd's
def test_packed_weights_follow_every_change_of_the_weights(side, tmp_path):
    random = np.random.RandomState(0)
    x = C.input_variable((128, side, side), name="x")
    y = layers.convolution(x, "c", random.randn(64, 128, 5, 5) / 50)
    loss = C.reduce_mean(C.square(y), C.Axis.all_static_axes())
    update, (copy,) = Update(loss, adam(y.parameters, 0.01, 0.5, 0.9)), tuned.for_training(loss)
    data, (weights,) = random.randn(4, *x.shape).astype("f"), y.parameters
    y.save(str(tmp_path / "model"))
    seen = set()
    for change in (lambda: update(x=data), lambda: setattr(weights, "value", 2 * weights.value),
                   lambda: y.restore(str(tmp_path / "model"))):
        copy.eval(data)
        change()
        assert_close(copy.eval(data), loss.eval(data), 1e-4)
        seen.add(float(copy.eval(data).sum()))
    assert len(seen) == 3


def test_a_value_with_two_readers_is_not_overwritten():
    def build(x, random):
        h = layers.convolution(x, "c", random.randn(4, 4, 3, 3))
        return C.relu(h) * C.tanh(h / 9) + h
    check(build, (4, 9, 9))


def test_unknown_operators_are_left_to_cntk():
    x, random = C.input_variable((4, 8, 8)), np.random.RandomState(0)
    y = C.elu(C.convolution(layers.parameter(random.randn(4, 4, 4, 4), "even"), x, (4, 2, 2)))
    data = random.randn(2, 4, 8, 8).astype("f")
    assert not is_rewritten(tuned.for_inference(y))
    np.testing.assert_array_equal(models.evaluator(y)(data), y.eval(data))


def test_a_discarded_copy_frees_its_weights():
    y = layers.convolution(C.input_variable((3, 9, 9)), "c", np.ones((4, 3, 3, 3)))

    def alive():
        gc.collect()
        return sum(type(thing) is FrozenConvolution for thing in gc.get_objects())

    before = alive()
    for _ in range(3):
        models.evaluator(y)(np.ones((1, 3, 9, 9)))
    assert alive() <= before


def test_fitted_statistics_normalise_the_data():
    y = layers.batch_norm(layers.convolution(C.input_variable((2, 9, 9)), "c", np.ones((3, 2, 1, 1))), "c")
    batches = np.random.RandomState(0).normal(7, 3, (6, 8, 2, 9, 9)).astype("f")
    batches[:3] += 2
    StatisticsFitter(y).fit(batches)
    outputs = y.eval(np.concatenate(batches))
    assert abs(outputs.mean()) < 1e-3 and abs(outputs.std() - 1) < 0.05


@pytest.mark.parametrize("instructions, flag", [
    ("SSE41", "sse4_1"), ("AVX", "avx"), ("AVX2", "avx2"), ("AVX512_CORE", "avx512bw")])
def test_the_kernels_under_each_instruction_set(instructions, flag):
    if flag not in machine.cpu_features():
        pytest.skip(f"this CPU has no {instructions}")
    run("pytest", __file__, "-q", "-p", "no:cacheprovider", "-k", "convolution or pooling or test_layers",
        env={"ONEDNN_MAX_CPU_ISA": instructions, "OMP_NUM_THREADS": "2"})


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.filterwarnings("ignore:data is not C contiguous")
def test_a_lent_batch_is_neither_changed_nor_kept(order):
    random = np.random.RandomState(0)
    y = C.relu(layers.convolution(C.input_variable((3, 6, 6), name="x"), "c", random.randn(4, 3, 3, 3)))
    loss = C.reduce_sum(y, C.Axis.all_static_axes())
    update, batch = Update(loss, adam(y.parameters, 0.1, 0.5, 0.9)), np.empty((2, 3, 6, 6), "f", order)
    for _ in range(3):
        batch[:] = values = random.randn(*batch.shape).astype("f")
        expected = loss.eval(values).mean()
        assert update(x=batch)["loss"] == pytest.approx(expected, rel=1e-5)
        np.testing.assert_array_equal(batch, values)
