"""Which proxy a request goes through."""

import ipaddress
from collections.abc import Mapping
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


def _is_loopback(name: str) -> bool:
    """Whether the host is this machine. That includes 0.0.0.0, which servers print as their address."""
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return name.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified
