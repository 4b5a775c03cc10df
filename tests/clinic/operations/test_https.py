import os
import socket
import ssl
from collections import namedtuple

import psutil
import pytest
import requests
from cryptography import x509
from cryptography.x509.verification import PolicyBuilder, Store, VerificationError

from clinic.operations import OperatorProblem, certificates
from clinic.operations.site import Site
from tests.support.installations import Installation

Address = namedtuple("Address", "family address")


@pytest.fixture
def network(tmp_path, monkeypatch):
    """The addresses that this PC seems to have. Nothing listens on them."""
    addresses = ["127.0.0.1", "192.168.1.20"]
    monkeypatch.setattr(os, "environ", os.environ | {"DIASCREEN_DATA": str(tmp_path)})
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: {"card": [Address(socket.AF_INET, a) for a in addresses]})
    monkeypatch.setattr(socket, "gethostname", lambda: "Clinic-PC")
    return addresses


def certified(host="0.0.0.0"):
    (site := Site(host, 8000)).certify()
    return site


def verify(name):
    served = x509.load_pem_x509_certificate(certificates.files()[0].read_bytes())
    PolicyBuilder().store(Store([certificates.authority()])).build_server_verifier(x509.DNSName(name)).verify(
        served, []
    )


@pytest.mark.parametrize(
    ("host", "is_https"),
    [
        ("127.0.0.1", False),
        ("localhost", False),
        ("::1", False),
        ("0.0.0.0", True),
        ("::", True),
        ("192.168.1.20", True),
    ],
)
def test_only_loopback_gets_plain_http(network, host, is_https):
    assert Site(host, 8000).is_https == is_https


def test_a_network_needs_no_setting(network):
    assert certified().url == "https://192.168.1.20:8000/"
    assert os.environ["DIASCREEN_HOSTS"] == "192.168.1.20,clinic-pc,clinic-pc.local"
    assert {"192.168.1.20", "clinic-pc"} < set(certificates.served_names())
    verify("clinic-pc.local")


def test_a_new_address_gets_a_new_certificate_from_the_same_authority(network):
    site, authority = certified(), certificates.authority()
    network += ["10.0.0.7", "203.0.113.9"]
    assert site.has_new_address()
    site.certify()
    assert "10.0.0.7" in certificates.served_names() and "10.0.0.7" in os.environ["DIASCREEN_HOSTS"]
    assert certificates.authority() == authority


def test_the_authority_cannot_vouch_for_a_site_outside_the_clinic(network, monkeypatch):
    certified()
    monkeypatch.setattr(certificates, "may_name", lambda name: True)
    certificates.issue(["bank.example"])
    with pytest.raises(VerificationError, match="name constraint"):
        verify("bank.example")


def test_a_certificate_that_the_clinic_brings_gives_the_names(network, tmp_path):
    certificates.issue(["diabetes.hospital.example"])
    os.environ["DIASCREEN_TLS_CERT"] = str((tmp_path / "server.pem").rename(tmp_path / "brought.pem"))
    assert certified().url == "https://diabetes.hospital.example:8000/"
    os.environ["DIASCREEN_TLS_KEY"] = str(tmp_path / "authority.pem")
    with pytest.raises(OperatorProblem, match="cannot be used"):
        certified()


def test_bad_settings_are_refused(network):
    with pytest.raises(OperatorProblem, match="name that the proxy serves"):
        Site("0.0.0.0", 8000, behind_proxy=True)
    os.environ["DIASCREEN_HOSTS"] = "https://clinic.example"
    with pytest.raises(OperatorProblem, match="no https://"):
        Site("0.0.0.0", 8000)


def test_a_device_that_installs_the_certificate_reaches_the_first_run(tmp_path):
    clinic = Installation(tmp_path)
    with clinic.running("serve", "--https"):
        url, trusted = clinic.url.replace("http:", "https:"), str(tmp_path / "data/authority.pem")
        downloaded = requests.get(f"{url}/certificate/?download", verify=trusted).text
        assert "PRIVATE" not in downloaded
        context = ssl.create_default_context(cadata=downloaded)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        context.wrap_socket(socket.create_connection(("127.0.0.1", clinic.port)), server_hostname="127.0.0.1").close()

        (setup,) = (word for word in clinic.log.read_text().split() if "/setup/?code=" in word)
        page = requests.get(setup, verify=trusted)
        assert page.ok and "Secure" in page.headers["Set-Cookie"]
        with pytest.raises(requests.ConnectionError):
            requests.get(clinic.url)
