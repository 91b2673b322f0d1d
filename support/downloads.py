"""Pretrained weights: downloaded once into the cache, and checked against a pinned hash."""
import hashlib
import os
from pathlib import Path
from typing import NamedTuple, Optional

from support import files, progress
from support.errors import UserError


class Source(NamedTuple):
    name: str
    place: str  # on Hugging Face
    sha256: str

    @property
    def url(self) -> str:
        return f"{(os.environ.get('HF_ENDPOINT') or 'https://huggingface.co').rstrip('/')}/{self.place}"


def from_timm(name: str, revision: str, sha256: str) -> Source:
    return Source(name, f"timm/{name}/resolve/{revision}/model.safetensors", sha256)


def _cached(source: Source) -> Path:
    import pooch  # slow to import, and only pretrained networks need it
    import requests

    pooch.get_logger().setLevel("WARNING")
    offline = f"; or fetch {source.url} elsewhere and pass it with --weights"
    try:
        with progress.bar(None, source.name, total=1, unit="B", unit_scale=True, leave=False) as bar:
            # It sets the bar's total, and tests the bar for truth before that.
            download = pooch.HTTPDownloader(bar, chunk_size=2 ** 20, timeout=(15, 120))
            return Path(pooch.retrieve(source.url, source.sha256, f"{source.name}-{source.sha256[:12]}",
                                       files.cache_folder("weights"), downloader=download))
    except requests.HTTPError as error:
        raise UserError(f"could not download {source.name}: the server answered HTTP "
                        f"{error.response.status_code} {error.response.reason}; set HF_ENDPOINT to a mirror"
                        f"{offline}") from None
    except requests.RequestException as error:
        raise UserError(f"could not download {source.name} ({type(error).__name__}); check "
                        f"the network and try again{offline}") from None
    except ValueError:  # pooch's word for a wrong hash
        raise UserError(f"the download of {source.name} was cut off or altered; try again{offline}") from None


def fetch(source: Source, own_copy: Optional[Path] = None) -> bytes:
    return (own_copy or _cached(source)).read_bytes()


def fetch_exactly(source: Source, own_copy: Optional[Path] = None) -> bytes:
    """For weights that a published figure depends on: the user's copy must be the pinned file."""
    data = fetch(source, own_copy)
    if own_copy and hashlib.sha256(data).hexdigest() != source.sha256:
        raise UserError(f"{own_copy} is not {source.name}, or is cut off; fetch {source.url}")
    return data
