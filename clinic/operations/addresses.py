"""Where the web server listens, and the names by which other PCs can reach it."""

import errno
import os
import re
import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address

import psutil

_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def as_address(name: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        return ip_address(name.strip("[]"))
    return None


def resolve(host: str) -> str:
    return host if as_address(host) else socket.gethostbyname(host)


def is_loopback(address: str) -> bool:
    return ip_address(address).is_loopback


def in_url(name: str) -> str:
    return f"[{name.strip('[]')}]" if ":" in name else name


def own_names(address: str) -> list[str]:
    """Found without asking the network, which may have no name server."""
    if address not in _EVERYWHERE:
        found = [address]
    else:
        families = {socket.AF_INET, socket.AF_INET6} if ":" in address else {socket.AF_INET}
        cards = psutil.net_if_addrs().values()
        found = [entry.address for card in cards for entry in card if entry.family in families]
        found = [entry for entry in found if "%" not in entry and not is_loopback(entry)]
    host = socket.gethostname().lower()
    names = [host, f"{host.partition('.')[0]}.local"] if re.fullmatch(r"[a-z0-9.-]+", host) else []
    return [*map(in_url, found), *names]


def why_unusable(address: str, port: int) -> str:
    """Asked first, because the web server would share a port with another of its kind without a word."""
    try:
        socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            return f"Port {port} is in use. Choose another with --port."
        if error.errno == errno.EADDRNOTAVAIL:
            return f"{address} is not an address of this PC. With --host 0.0.0.0 it listens on all of them."
        return f"Port {port} cannot be used: {os.strerror(error.errno or 0)}."
    return ""


def is_listening(address: str, port: int) -> bool:
    with suppress(OSError), socket.create_connection((_EVERYWHERE.get(address, address), port), timeout=1):
        return True
    return False
