"""What all HTTP clients here share: which proxy a request goes through, and how long a server asks to wait."""

import ipaddress
import math
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from .errors import SpanmillError

if TYPE_CHECKING:
    import httpx


def choose_proxy(url: str, proxies: Mapping[str, str]) -> str | None:
    """The URL's proxy, from `https_proxy`, `http_proxy` or else `all_proxy`. A loopback address never has one."""
    parts = urlsplit(url)
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or _is_loopback(parts.hostname or "") or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def http_transport(url: str) -> "httpx.HTTPTransport":
    """A transport that uses the proxy which `choose_proxy` gives. httpx alone would use it for loopback too."""
    import httpx

    try:
        return httpx.HTTPTransport(proxy=choose_proxy(url, getproxies()))
    except (ImportError, ValueError, httpx.InvalidURL) as error:
        parts = urlsplit(url)
        raise SpanmillError(
            f"The proxy in {parts.scheme}_proxy or all_proxy cannot be used. Add {parts.hostname} to no_proxy, "
            "or for a socks5:// proxy run: pip install socksio"
        ) from error


def retry_after(header: str) -> float:
    """The seconds that a `Retry-After` header asks for, as a number or as a date. 0 if it asks for none."""
    for read in (float, lambda date: parsedate_to_datetime(date).timestamp() - time.time()):
        with suppress(ValueError, OverflowError):
            return seconds if 0 < (seconds := read(header)) < math.inf else 0
    return 0


def _is_loopback(name: str) -> bool:
    """Whether the host is this machine. That includes 0.0.0.0, which servers print as their address."""
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return name.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified
