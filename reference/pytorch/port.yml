# For `make port`, which then has uv install requirements.txt.
name: cntk-dcgan-port
channels:
  - conda-forge
dependencies:
  - python=3.11
  - uv
