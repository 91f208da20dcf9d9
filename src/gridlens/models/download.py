"""Fetching a checkpoint, so that a failed or wrong download is never kept."""

from pathlib import Path

import requests

from gridlens.core.errors import GridlensError
from gridlens.core.files import atomic, sha256
from gridlens.models.checkpoint_settings import check_checksum, read_settings

MAX_BYTES = 8 * 2**30


def download_checkpoint(url: str, expected: str | None, path: str | Path) -> None:
    with atomic(path) as partial:
        try:
            with requests.get(url, stream=True, timeout=60) as response, partial.open("wb") as file:
                response.raise_for_status()
                for chunk in response.iter_content(2**20):
                    file.write(chunk)
                    if file.tell() > MAX_BYTES:
                        raise GridlensError(f"{url}: is larger than the limit of 8 GiB")
        except requests.RequestException as error:
            raise GridlensError(
                f"cannot download {url} ({error}). Fetch it another way, "
                "and set `checkpoint:` to the file."
            ) from None
        check_checksum(url, sha256(partial), expected)
        try:
            read_settings(partial)
        except GridlensError as error:
            raise GridlensError(str(error).replace(str(partial), url)) from None
