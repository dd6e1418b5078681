"""Aligned faces from event photos: children, profiles and small faces. Nobody knows who is who."""

import io
import zipfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image


def everyday_files(shared: Path) -> list[str]:
    """Each is PHOTO_N_WIDTH.webp."""
    with zipfile.ZipFile(shared / "data" / "faces-everyday.zip") as archive:
        return sorted(name for name in archive.namelist() if name.endswith(".webp"))


def load_everyday(shared: Path) -> torch.Tensor:
    """N x 3 x 128 x 128 bytes, as `celeba.Faces.pixels`."""
    with zipfile.ZipFile(shared / "data" / "faces-everyday.zip") as archive:
        pixels = [np.asarray(Image.open(io.BytesIO(archive.read(n))).convert("RGB")) for n in everyday_files(shared)]
    return torch.from_numpy(np.stack(pixels)).permute(0, 3, 1, 2)
