"""Other people's figures, to set beside ours."""

ARTICLE_INCEPTION_SCORE = 2.61
ARTICLE_ACCURACIES = {"lenet-1000": 0.63, "lenet-4000": 0.68, "lenet-flips": 0.71, "lenet-augmented": 0.75,
                      "lenet-dropout": 0.76, "alexnet": 0.78, "squeezenet": 0.93, "resnet50": 0.98}
# From timm's inception_v3.tv_in1k with torch-fidelity's formulas, on the same pictures.
PYTORCH_ON_CIFAR = {"first_score": 9.0634, "score": 9.6039, "split_score": 9.1144, "split_deviation": 0.2742,
                    "fid": 44.669}
