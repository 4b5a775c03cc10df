"""The Compose file, with no Docker engine: validated, and its commands run as ordinary processes on loopback."""

import base64
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
import requests
import yaml

from benchmarks.faults_rig import PASSWORD, Nurse
from tests.support.installations import ROOT, Installation, free_port, hospital_services, wait_for

SECRETS = {
    "POSTGRES_PASSWORD": "postgres-secret",
    "REDIS_PASSWORD": "redis-secret",
    "DIASCREEN_MASTER_KEY": base64.b64encode(bytes(range(32))).decode(),
    "DIASCREEN_HOST": "localhost",
}


def program(name):
    return shutil.which(name) or pytest.skip(f"install {name}, on the PATH")


def compose_config(variables):
    command = [program("docker-compose"), "config"]
    return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    checked = compose_config(SECRETS | {"DIASCREEN_METRICS_TOKEN": "", "DIASCREEN_TLS": ""})
    assert checked.returncode == 0, checked.stderr
    return yaml.safe_load(checked.stdout)["services"]


def test_no_secret_has_a_default():
    uses = re.findall(r"\$\{(\w+)(..)", (ROOT / "docker-compose.yml").read_text())
    assert {use for use in uses if use[0] in SECRETS} == {(name, ":?") for name in SECRETS}
    refused = compose_config(SECRETS | {"DIASCREEN_MASTER_KEY": ""})
    assert refused.returncode and "set it in .env" in refused.stderr


def test_only_caddy_can_be_reached_and_everything_that_stays_up_is_checked(services):
    assert [name for name, service in services.items() if "ports" in service] == ["caddy"]
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["prepare"]
    assert "\nUSER 10001\n" in (ROOT / services["prepare"]["build"]["dockerfile"]).read_text()


def test_the_systemd_unit_is_valid(tmp_path):
    unit = (ROOT / "clinic/deploy/diascreen.service").read_text().replace("/opt/diascreen", sys.prefix)
    (tmp_path / "diascreen.service").write_text(unit)
    command = [program("systemd-analyze"), "verify", tmp_path / "diascreen.service"]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert checked.returncode == 0 and "diascreen" not in checked.stderr, checked.stderr


def test_its_commands_serve_a_hospital_with_two_web_and_two_worker_processes(services, tmp_path, monkeypatch):
    web_ports, redis_port, https_port = [free_port(), free_port()], free_port(), free_port()
    ports = f"{{\n\thttp_port {free_port()}\n\thttps_port {https_port}\n\tdefault_bind 127.0.0.1\n"
    caddyfile = (ROOT / "clinic/deploy/Caddyfile").read_text().replace("{\n", ports, 1)
    # Caddy's redirect from plain HTTP would listen on every address.
    (tmp_path / "Caddyfile").write_text(caddyfile.replace("admin off", "admin off\n\tauto_https disable_redirects"))
    with hospital_services() as found, ExitStack() as stack:
        # Only addresses and folders differ from the containers'.
        places = {
            "diascreen": str(Path(sys.executable).with_name("diascreen")),
            "caddy": program("caddy"),
            "0.0.0.0": "127.0.0.1",
            "web:8000": " ".join(f"127.0.0.1:{port}" for port in web_ports),
            "/etc/caddy/Caddyfile": str(tmp_path / "Caddyfile"),
            "/data": str(tmp_path / "data"),
            "/backups": str(tmp_path / "backups"),
            "postgres://diascreen:postgres-secret@postgres:5432/diascreen": found["DATABASE_URL"],
        }
        bare = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "OMP_NUM_THREADS": "1"}
        log = stack.enter_context((tmp_path / "log").open("w"))

        def environment(name):
            given = {key: places.get(value, value) for key, value in services[name]["environment"].items()}
            return bare | {
                key: value.replace("@redis:6379", f"@127.0.0.1:{redis_port}") for key, value in given.items()
            }

        def start(name, *more, port=0, command=None):
            words = [(places | {"8000": str(port)}).get(word, word) for word in command or services[name]["command"]]
            process = subprocess.Popen([*words, *more], env=environment(name), cwd=tmp_path, stdout=log, stderr=log)
            stack.callback(process.wait, 60)
            stack.callback(process.terminate)
            return process

        def is_healthy(name, port=0):
            return start(name, port=port, command=services[name]["healthcheck"]["test"][1:]).wait() == 0

        start("redis", "--bind", "127.0.0.1", "--port", str(redis_port))
        assert not is_healthy("web", port=web_ports[0])
        assert start("prepare").wait() == 0, (tmp_path / "log").read_text()
        webs = [start("web", port=port) for port in web_ports]
        for name in ("quick-worker", "slow-worker", "beat", "caddy"):
            start(name)
        hospital = Installation(tmp_path)
        hospital.environment = environment("web")
        assert not hospital.run("adduser", "nurse", "--role", "nurse", "--password-stdin", input=PASSWORD).returncode

        url = f"https://localhost:{https_port}"
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(wait_for(lambda: next(tmp_path.rglob("root.crt"), None))))

        def is_ready():
            with suppress(requests.RequestException):
                return requests.get(f"{url}/readyz").json().get("workers")

        wait_for(is_ready)
        for port in web_ports:
            wait_for(lambda port=port: is_healthy("web", port=port))
        assert all(map(is_healthy, ("quick-worker", "slow-worker", "beat")))
        assert requests.get(f"{url}/metrics").status_code == 401

        nurse = Nurse(url, seed=1)
        for _ in range(4):
            nurse.see_patient()
        assert nurse.failures == 0
        hospital.python("""
            from tests.support.installations import wait_for
            wait_for(lambda: Screening.objects.filter(status="done").count() == Visit.objects.count() == 4)
        """)
        requests.get(f"{url}/fhir/Patient?name=Okafor")
        for web in webs:
            web.terminate()
        assert [web.wait(60) for web in webs] == [0, 0]
        assert requests.get(f"{url}/fhir/Patient?name=Okafor").status_code == 502
    logged = (tmp_path / "log").read_text()
    assert "https://localhost/setup/?code=" in logged and '"route": "patients:vitals"' in logged
    assert "http.log.error" in logged and "Okafor" not in logged
