"""Real object stores for the remote, each started on loopback ports of its own."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

from harness import EXTRAS

NGINX = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
APACHE = shutil.which("apache2", path=os.environ["PATH"] + ":/usr/sbin")
OLD_CURL = EXTRAS / "old-curl/lib"
WEED = EXTRAS / "seaweedfs/bin/weed"
TOKEN = "t0ken-of-the-fleet"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


@contextlib.contextmanager
def serving(command, root, ready):
    with open(root / "output", "w") as output:
        server = subprocess.Popen([str(word) for word in command], cwd=root, env={"HOME": str(root)}, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 180
        while not ready():
            assert server.poll() is None and time.monotonic() < deadline, (root / "output").read_text()
            time.sleep(0.05)
        yield
    finally:
        server.kill()
        server.wait()


class Nginx:
    """WebDAV: open under /open, behind a bearer token under /private, and read-only under /mirror.

    Under /strict a folder must be made with MKCOL, and under /flat it cannot be made.
    """

    def __init__(self, root):
        self.root = Path(root)
        self.objects = self.root / "objects"
        self.certificate = self.root / "certificate.pem"
        self.port, self.tls_port = free_ports(2)
        self.url = f"http://127.0.0.1:{self.port}"

    def requests(self):
        """The method, status and path of each request since the last call."""
        log = self.root / "access.log"
        lines = log.read_text().splitlines()
        log.write_text("")
        return [tuple(line.split()) for line in lines]


@contextlib.contextmanager
def nginx(root):
    server = Nginx(root)
    server.objects.mkdir(parents=True)
    subprocess.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out certificate.pem"
        " -subj /CN=test -addext subjectAltName=IP:127.0.0.1".split(),
        cwd=root, check=True, capture_output=True,
    )
    temporary = "".join(f"{kind}_temp_path tmp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (server.root / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            {temporary}
            log_format short '$request_method $status $uri'; access_log access.log short;
            server {{
                listen 127.0.0.1:{server.port}; listen 127.0.0.1:{server.tls_port} ssl;
                ssl_certificate certificate.pem; ssl_certificate_key key.pem;
                root objects; dav_methods PUT; create_full_put_path on; client_max_body_size 256m;
                location /private/ {{ if ($http_authorization != "Bearer {TOKEN}") {{ return 401; }} }}
                location /mirror/ {{ dav_methods off; }}
                location /strict/ {{ dav_methods PUT MKCOL; create_full_put_path off; }}
                location /flat/ {{ create_full_put_path off; }}
                location /small/ {{ client_max_body_size 100; }}
            }}
        }}""")
    with serving([NGINX, "-p", root, "-c", "nginx.conf", "-e", "stderr"], server.root, (server.root / "nginx.pid").exists):
        yield server


@contextlib.contextmanager
def apache(root):
    """mod_dav, which makes no folder by itself. Gives its URL."""
    (port,) = free_ports(1)
    (root / "objects").mkdir(parents=True)
    if os.geteuid() == 0:  # It will not serve as root.
        root.parent.chmod(0o711)
        for folder in (root, root / "objects"):
            os.chown(folder, 61001, 61001)
    modules = ("mpm_event", "authz_core", "dav", "dav_fs")
    lines = [f"LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so" for name in modules]
    lines += [f"Listen 127.0.0.1:{port}", "ServerName 127.0.0.1", "User #61001", "Group #61001", "PidFile pid"]
    lines += ["ErrorLog errors", "DocumentRoot objects", f"DavLockDB {root}/locks", "<Location />", "Dav On", "</Location>"]
    (root / "apache.conf").write_text("\n".join(lines) + "\n")
    with serving([APACHE, "-X", "-d", root, "-f", "apache.conf"], root, (root / "pid").exists):
        yield f"http://127.0.0.1:{port}"


@contextlib.contextmanager
def seaweedfs(root):
    """S3 that checks signatures. Gives the variables that reach it; a first upload makes its bucket."""
    root.mkdir()
    keys = {"accessKey": "FLEETKEY", "secretKey": "s3cret/of+the:fleet"}
    identity = {"name": "fleet", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
    (root / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names))))
    command = [WEED, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3"]
    command += ["-s3.config=s3.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"]
    command += ["-master.volumeSizeLimitMB=16", "-volume.max=40", "-volume.minFreeSpace=0", "-master.peers=none"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    with contextlib.ExitStack() as stack:
        for part in ("master", "volume", "filer", "s3"):
            stack.callback(Path(f"/tmp/seaweedfs-{part}-grpc-{ports[part + '.port.grpc']}.sock").unlink, missing_ok=True)
        stack.enter_context(serving(command, root, lambda: "Start Seaweed S3 API" in (root / "output").read_text()))
        yield {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
            "AWS_ACCESS_KEY_ID": keys["accessKey"],
            "AWS_SECRET_ACCESS_KEY": keys["secretKey"],
        }
