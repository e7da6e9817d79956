"""Downloading one file, and saying in a few words why that failed."""

import logging
import ssl
import time
from pathlib import Path

#: Seconds to connect, and seconds of silence during a transfer.
TIMEOUT = (5, 15)
#: Seconds before each new request to a busy server. A silent one is not asked again.
PAUSES = (1, 2, 4)
_BUSY = (429, 500, 502, 503, 504)

_log = logging.getLogger(__name__)


def download(url: str, path: Path) -> None:
    """Raises OSError, as all the errors of `requests` are."""
    import pooch
    import requests

    _log.info("Downloading %s", url)
    for pause in (*PAUSES, None):
        try:
            pooch.HTTPDownloader(timeout=TIMEOUT, chunk_size=2**16)(url, str(path), None)
            return
        except requests.HTTPError as error:
            if pause is None or getattr(error.response, "status_code", None) not in _BUSY:
                raise
            time.sleep(pause)


def reason(error: BaseException) -> str:
    """The text of a connection's error is a page of nested exceptions."""
    import requests

    cause: BaseException | None = error
    while cause is not None and not isinstance(cause, ssl.SSLCertVerificationError):
        cause = cause.__cause__ or cause.__context__
    if cause is not None:
        return (
            f"its certificate is not trusted ({cause.verify_message}). Behind a proxy that signs "
            "its own, set REQUESTS_CA_BUNDLE to the proxy's certificate file"
        )
    if isinstance(error, requests.exceptions.SSLError):
        return "no secure (TLS) connection could be made"
    if isinstance(error, requests.exceptions.ProxyError):
        return "the proxy that the environment names did not connect"
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return "no answer"
    return str(error)
