# For the tests and benchmarks: the port on PyTorch's CPU build, and the other independent peers.
name: cntk-dcgan-peers
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pytorch-cpu=2.13
  - torchvision=*=cpu*
  - pip
  - pip:
      - -r requirements.txt
      - onnxruntime
      - scipy  # for the classifier's data set, in the benchmark
