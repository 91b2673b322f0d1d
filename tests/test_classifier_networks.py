from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from classify.networks import alexnet, lenet, resnet50, squeezenet
from classify.networks.untrained import UntrainedLayers
from classify.preprocessing import Preprocessing
from cntk_common import layers, models, tuned
from cntk_common.batch_statistics import StatisticsFitter
from cntk_common.engine import C
from support.errors import UserError
from tests.helpers import assert_close, peer, picture, run, save


@pytest.fixture
def x():
    plain = Preprocessing(resize=256)
    return plain.normalised([plain.cropped(picture(seed, 300, 200)) for seed in range(2)])


def pictures():
    return C.input_variable((3, 224, 224))


def test_lenet_has_the_articles_parameter_count():
    network = lenet.lenet(pictures(), 2, 0.5, UntrainedLayers(np.random.RandomState(0)))
    assert sum(parameter.value.size for parameter in network.parameters) == 61_408


@pytest.mark.parametrize("build", [lenet.lenet, alexnet.alexnet])
def test_networks_from_scratch_agree_with_pytorch(build, x):
    network = build(pictures(), 2, 0.0, UntrainedLayers(np.random.RandomState(0)))
    order = ["weight", "bias", "scale", "shift"]
    parameters = sorted(network.parameters,
                        key=lambda p: (p.name.split(".")[0], order.index(p.name.split(".")[1])))
    np.savez("in.npz", x=x, **{str(index): p.value for index, p in enumerate(parameters)})
    peer("tests.peers.oracles", "classifier", build.__name__, "in.npz", "out.npz")
    for graph in (network, *tuned.for_training(network)):
        _, outputs = graph.forward(x, [graph.output], {graph.output})
        assert_close(outputs[graph.output], np.load("out.npz")["logits"], 1e-4)


def test_pretrained_resnet50_gives_pytorchs_logits(weights, x):
    np.savez("in.npz", x=x)
    peer("tests.peers.oracles", "resnet50", weights["resnet50"], "in.npz", "out.npz")
    tensors = resnet50.load_weights(weights["resnet50"])
    network = layers.dense(resnet50.features(pictures(), tensors), "fc", tensors["fc.weight"].T,
                           tensors["fc.bias"])
    for evaluate in (network.eval, models.evaluator(network)):
        np.testing.assert_allclose(evaluate(x), np.load("out.npz")["logits"], atol=1e-3)


def test_squeezenet_reads_any_onnx_export_by_order_and_shape(tmp_path, x):
    np.savez("in.npz", x=x)
    peer("tests.peers.oracles", "squeezenet", "in.npz", "out.npz")
    expected = dict(np.load("out.npz"))

    def exported(count):
        nodes = [helper.make_node("Conv", ["x", f"w{i}", f"b{i}"], [f"y{i}"]) for i in range(count)]
        tensors = [numpy_helper.from_array(value, name) for name, value in sorted(expected.items())]
        onnx.save(helper.make_model(helper.make_graph(nodes, "net", [], [], tensors)), "net.onnx")
        return tmp_path / "net.onnx"

    network = squeezenet.features(pictures(), squeezenet.load_weights(exported(26)))
    assert_close(models.evaluator(network)(x), expected["features"], 1e-4)
    for wrong in (exported(25), tmp_path / "in.npz"):
        with pytest.raises(UserError, match="not SqueezeNet"):
            squeezenet.load_weights(wrong)


def test_the_articles_crop_is_unscaled_padded_with_black_and_normalised():
    article = Preprocessing(resize=None)
    x, = article.normalised([article.cropped(np.full((100, 500, 3), 200, np.uint8))], np.array([[1.1, 1.1]]))
    levels = (x.transpose(1, 2, 0) * article.deviation + article.mean) * 255
    expected = np.zeros((224, 224, 3))
    expected[62:162] = 242
    np.testing.assert_allclose(levels, expected, atol=1e-3)


@pytest.mark.parametrize("name", ["lenet", "alexnet", "squeezenet", "resnet50"])
def test_onnxruntime_gives_each_networks_logits_at_any_batch_size(name, weights, x):
    random = np.random.RandomState(0)
    new = UntrainedLayers(random)
    if name == "resnet50":
        network = new.dense(resnet50.features(pictures(), resnet50.load_weights(weights[name])), "out", 3)
    elif name == "squeezenet":
        drawn = [(random.randn(*shape) / np.sqrt(np.prod(shape[1:]) / 2), np.zeros(shape[0]))
                 for shape in squeezenet.kernel_shapes()]
        network = squeezenet.squeezenet(pictures(), 3, 0.5, new, drawn)
    else:
        network = {"lenet": lenet.lenet, "alexnet": alexnet.alexnet}[name](pictures(), 3, 0.5, new)
        StatisticsFitter(network).fit([x])
    models.save(network, Path("net.model"), kind="classifier",
                classes=list("abc"), preprocessing={"resize": 256})
    run("classify.predict", "net.model", "--onnx", "net.onnx")
    np.savez("in.npz", one=x[:1], two=x)
    peer("tests.peers.onnx_runtimes", "onnxruntime", "net.onnx", "in.npz", "out.npz")
    assert_close(np.load("out.npz")["two"], network.eval(x), 1e-4)
    assert_close(np.load("out.npz")["one"], network.eval(x[:1]), 1e-4)
    described = {each.key: each.value for each in onnx.load("net.onnx").metadata_props}
    assert described["classes"] == '["a", "b", "c"]'


@pytest.mark.parametrize("size", [(4000, 3000), (600, 450)])
def test_a_large_photo_is_judged_at_the_scale_of_the_training_pictures(size):
    article, small = Preprocessing(resize=None, longest=400), picture(0, 400, 300)
    paths = [save(Path(f"{width}.jpg"), cv2.resize(small, (width, height)), quality=98, subsampling=0)
             for width, height in ((400, 300), size)]
    as_trained, large = (article.cropped(article.decode(path)).astype(int) for path in paths)
    assert np.abs(large - as_trained).mean() < 2
