"""How the web server is reached: plain HTTP on loopback, and HTTPS anywhere else."""

import os
import time

from clinic.operations import OperatorProblem, addresses

HOSTS = "DIASCREEN_HOSTS"
_LOOK_EVERY_SECONDS = 5


class Site:
    def __init__(self, host: str, port: int, *, https: bool = False, behind_proxy: bool = False) -> None:
        try:
            self.address, self.port = addresses.resolve(host), port
        except OSError, UnicodeError:
            raise OperatorProblem(f"{host} is not a name or an address of this PC.") from None
        self.is_https = https or not (addresses.is_loopback(self.address) or behind_proxy)
        self.names = [name.strip().lower() for name in os.environ.get(HOSTS, "").split(",") if name.strip()]
        if any(
            not (addresses.as_address(name) or name.replace("-", "").replace(".", "").isalnum()) for name in self.names
        ):
            raise OperatorProblem(f"{HOSTS} takes names and addresses with commas between, and no https://, port or *.")
        if behind_proxy and not self.names:
            raise OperatorProblem(f"Set {HOSTS} to the name that the proxy serves.")
        if self.is_https and not addresses.as_address(host):
            self.names.append(host.lower())
        self._next_look = 0.0

    @property
    def arguments(self) -> list[str]:
        return ["--host", self.address, "--port", str(self.port), *(["--https"] if self.is_https else [])]

    @property
    def url(self) -> str:
        if not self.names:
            return f"http://{addresses.in_url(self.address)}:{self.port}/"
        port = f":{self.port}" if self.is_https else ""  # or it is a proxy's
        return f"https://{self.names[0].lstrip('.')}{port}/"

    def claim_port(self) -> None:
        """Waits a moment, for the web server of a launcher that has just been killed."""
        deadline = time.monotonic() + 2
        while problem := addresses.why_unusable(self.address, self.port):
            if time.monotonic() > deadline:
                raise OperatorProblem(problem)
            time.sleep(0.1)

    def is_listening(self) -> bool:
        return addresses.is_listening(self.address, self.port)

    def certify(self) -> None:
        """Have a certificate for this PC's names, and tell the processes that start from now on to answer to them."""
        if not self.is_https:
            return
        from clinic.operations import certificates

        try:
            if certificates.is_brought():
                found = certificates.served_names()
            else:
                # An authority that staff have installed is replaced only for a name that someone asked for.
                is_first = not certificates.authority()
                found = [
                    name
                    for name in addresses.own_names(self.address)
                    if is_first or name == addresses.in_url(self.address) or certificates.may_name(name)
                ]
                certificates.issue([name.lstrip(".") for name in (*self.names, *found)])
        except (OSError, ValueError) as error:
            raise OperatorProblem(
                f"The certificate or its key in {certificates.files()[0]} cannot be used: {error}"
            ) from None
        self.names = list(dict.fromkeys([*self.names, *found])) or ["localhost"]
        os.environ[HOSTS] = ",".join(self.names)

    def has_new_address(self) -> bool:
        """After a power cut the router often starts later than the PC, and may give it another address."""
        if not self.is_https or time.monotonic() < self._next_look:
            return False
        from clinic.operations import certificates

        self._next_look = time.monotonic() + _LOOK_EVERY_SECONDS
        return any(name not in self.names and certificates.may_name(name) for name in addresses.own_names(self.address))

    def network_note(self) -> str:
        if not self.is_https:
            return ""
        from clinic.operations import certificates

        names = f"It answers to {', '.join(self.names)}, over https:// only."
        if not (authority := certificates.authority()):
            return names
        return (
            f"{names}\n"
            f"On each PC and phone, install the clinic's certificate once from {self.url}certificate/\n"
            f"Its SHA-256 fingerprint is {certificates.fingerprint(authority)}"
        )
