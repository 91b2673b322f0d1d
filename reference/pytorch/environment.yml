# For `make port` and the tests' peers. uv then installs the packages.
name: cntk-dcgan-port
channels:
  - conda-forge
dependencies:
  - python=3.14  # onnxruntime, one of the peers, has no build for 3.15
  - uv
