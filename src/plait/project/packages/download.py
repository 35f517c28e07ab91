"""HTTP downloads with retries, a size limit and messages that hold no credentials."""

import time
from typing import BinaryIO
from urllib.parse import urlsplit

from plait.diagnostics import error
from plait.project.packages.archive import MAX_BYTES, too_large
from plait.version import __version__

TIMEOUT_SECONDS = 30
# urllib3's own retries end with the headers, and a transfer may break after them.
_PAUSES = (0.2, 1.0, 3.0)
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)


def download(url: str, file: BinaryIO, label: str) -> None:
    """Write the body to `file`. HTTP 404 has the code `package-not-found`, other failures `download-failed`."""
    from requests import exceptions as http

    for pause in (*_PAUSES, None):
        try:
            return _transfer(url, file, label)
        except (http.MissingSchema, http.InvalidSchema, http.InvalidURL):
            raise error("bad-package", f"The address of {label} is not an http:// or https:// URL.") from None
        except http.HTTPError as problem:
            assert problem.response is not None
            status = problem.response.status_code
            code = "package-not-found" if status == 404 else "download-failed"
            reason, is_transient = f"HTTP {status}", status in _TRANSIENT_STATUSES
        except (OSError, ValueError) as problem:
            code, reason = "download-failed", _reason(problem)
            is_broken = isinstance(problem, http.ConnectionError | http.Timeout | http.ChunkedEncodingError)
            is_transient = is_broken and "CERTIFICATE_VERIFY_FAILED" not in reason
        if pause is None or not is_transient:
            break
        time.sleep(pause)
    # Only the host is named: tokens travel in a URL's path and query too.
    message = f"Cannot download {label} from {urlsplit(url).netloc.rpartition('@')[2]}: {reason}."
    raise error(code, message, hint="Check the address, its credentials and the network.")


def _transfer(url: str, file: BinaryIO, label: str) -> None:
    import requests

    file.seek(0)
    file.truncate()
    headers = {"User-Agent": f"plait/{__version__}"}
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        if (response.raw.length_remaining or 0) > MAX_BYTES:
            raise too_large(label)
        for chunk in response.iter_content(2**16):
            file.write(chunk)
            if file.tell() > MAX_BYTES:
                raise too_large(label)


def _reason(problem: BaseException) -> str:
    """The system's words. The library's own quote the whole address."""
    while cause := problem.__cause__ or problem.__context__:
        problem = cause
    if type(problem) is OSError and not problem.strerror:
        return str(problem)  # A certificate bundle that does not exist.
    return str(getattr(problem, "strerror", None) or type(problem).__name__)
