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


def add_device_flags(flags: cli.Parser, default: str) -> None:
    flags.add_argument("--device", choices=["auto", "cpu", "gpu"], default=default, help=f"default {default}")
    flags.add_argument("--tf32", action="store_true",
                       help="let an NVIDIA GPU multiply with 10 bits of mantissa: faster, and less exact")


def describe(device: str) -> str:
    if device != "cuda":
        return f"PyTorch, {device}"
    precision = "TF32" if torch.backends.cudnn.allow_tf32 else "float32"
    return f"PyTorch, {torch.cuda.get_device_name()}, {precision}"


def device_for(wish: str, tf32: bool = False) -> str:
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
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = tf32
    torch.use_deterministic_algorithms(True)  # or a resume is not exact
    torch.utils.deterministic.fill_uninitialized_memory = False  # nothing here reads it
    return "cuda"
