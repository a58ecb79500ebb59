"""A real kube-apiserver on etcd, with RBAC and pod security, and the manifests applied. It has no node."""

import json
import secrets
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import requests
import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from servers import free_port, program, running, until

INFRA = Path(__file__).parents[2] / "infra"
NAMESPACE = "/api/v1/namespaces/evenhand"


@dataclass
class ApiServer:
    url: str
    certificate: Path
    admin: str

    def call(self, method, path, token=None, body=None, content="application/json"):
        headers = {"Authorization": f"Bearer {token or self.admin}", "Content-Type": content}
        data = body and json.dumps(body)
        return requests.request(method, self.url + path, data=data, headers=headers, verify=str(self.certificate))

    def apply(self, manifest):
        group = "/api/v1" if manifest["apiVersion"] == "v1" else f"/apis/{manifest['apiVersion']}"
        scope = "" if manifest["kind"] == "Namespace" else f"/namespaces/{manifest['metadata']['namespace']}"
        return self.call("POST", f"{group}{scope}/{manifest['kind'].lower()}s?fieldValidation=Strict", body=manifest)

    def token_of(self, account):
        answer = self.call("POST", f"{NAMESPACE}/serviceaccounts/{account}/token", body={"spec": {}})
        return answer.json()["status"]["token"]

    def kubeconfig(self, account):
        return {
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": account}}],
            "clusters": [
                {"name": "test", "cluster": {"server": self.url, "certificate-authority": str(self.certificate)}}
            ],
            "users": [{"name": account, "user": {"token": self.token_of(account)}}],
        }


@contextmanager
def api_server(folder):
    store, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, key = free_port(), folder / "accounts.key"
    server = ApiServer(f"https://127.0.0.1:{port}", folder / "apiserver.crt", secrets.token_hex())
    (folder / "tokens.csv").write_text(f"{server.admin},admin,1,system:masters\n")
    form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    key.write_bytes(rsa.generate_private_key(65537, 2048).private_bytes(*form))
    etcd = {
        "data-dir": folder / "etcd",
        "listen-client-urls": store,
        "advertise-client-urls": store,
        "listen-peer-urls": peers,
    }
    api = {
        "etcd-servers": store,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "cert-dir": folder,
        "authorization-mode": "RBAC",
        "token-auth-file": folder / "tokens.csv",
        "service-account-issuer": server.url,
        "service-account-key-file": key,
        "service-account-signing-key-file": key,
    }

    def start(name, flags):
        return running([program(name), *(f"--{flag}={value}" for flag, value in flags.items())], folder / f"{name}.log")

    with start("etcd", etcd), start("kube-apiserver", api):
        until(
            lambda: server.certificate.exists() and server.call("GET", "/readyz").ok, log=folder / "kube-apiserver.log"
        )
        built = subprocess.check_output([program("kustomize"), "build", INFRA / "kubernetes"])
        server.answers = [server.apply(manifest) for manifest in yaml.safe_load_all(built)]
        yield server
