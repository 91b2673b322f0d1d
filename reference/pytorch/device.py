"""Which device the port trains on."""
import os
from typing import Optional

import torch

from support import cli
from support.errors import UserError


def _fault_of_card() -> Optional[str]:
    """PyTorch calls a card available even when it has no kernels for it."""
    try:
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        return f"this PyTorch cannot use {torch.cuda.get_device_name()} ({str(error).splitlines()[0]})"
    return None


def device_for(wish: str) -> str:
    """`wish` is auto, cpu or gpu."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # cuBLAS is deterministic only with this
    if wish != "cpu" and torch.backends.mps.is_available():
        return "mps"  # Apple's GPU
    if wish == "cpu" or not torch.cuda.is_available():
        if wish == "gpu":
            raise UserError("this PyTorch sees no GPU; install its CUDA build, or use --device cpu")
        return "cpu"
    fault = _fault_of_card()
    if fault and wish == "gpu":
        raise UserError(f"{fault}; install a build for it, or use --device cpu")
    if fault:
        cli.note(f"Using the CPU: {fault}.")
        return "cpu"
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False  # keep to float32
    torch.use_deterministic_algorithms(True)  # or a resume is not exact
    return "cuda"
