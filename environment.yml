# One environment for machines with and without a GPU.
name: cntk-dcgan
channels:
  - conda-forge
dependencies:
  - python=3.6
  - cudatoolkit=10.0
  - cudnn=7.6
  - openmpi=3.1  # the last series with the C++ library that CNTK links to
  - pillow=8.3.2  # this build links a current libwebp; the wheel bundles one with CVE-2023-4863
  - libheif=1.23  # pillow-heif bundles 1.14, which refuses the HDR photos of recent iPhones
  - onednn=3.12  # the tuned CPU path
  - libglib  # these four are for OpenCV's wheel
  - xorg-libsm
  - xorg-libxext
  - xorg-libxrender
  - pip
  - pip:
      - cntk-gpu==2.7.post2
      - numpy==1.17.3
      - pandas==0.25.0
      - opencv-contrib-python==4.1.1.26
      - matplotlib==3.3.4
      - requests==2.27.1
      - scipy==1.5.4
      - tqdm==4.64.1
      - pillow-heif==0.9.0
      - onnx==1.11.0
      - beautifulsoup4==4.12.3
      - dataclasses==0.8
      - filelock==3.4.1
      - more-itertools==8.14.0
      - pooch==1.6.0
      - pytest==7.0.1
      - hypothesis==6.31.6
      - flake8==5.0.4
      - mypy==0.971
      - types-dataclasses==0.6.6
      - types-protobuf==3.19.22
      - types-requests==2.27.31
