"""The one set of weights that our figures hold for."""
from support import downloads

WEIGHTS = downloads.from_timm(
    "inception_v3.tv_in1k", "393d84cc85c467d8fbc0dc81a65c04e87a32572c",
    "9c452c63a67fd03a38a78c401ba12d4be0e926df63c93403de3a29f6df20fefb")
