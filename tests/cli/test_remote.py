"""`clcc build --remote` against nginx, SeaweedFS, and servers that misbehave."""

import contextlib
import http.server
import shutil
import socket
import threading
import time

import pytest
import servers

FILES = 3


@pytest.fixture(autouse=True)
def kernels(world):
    world.use("oclgrind")
    for i in range(FILES):
        world.write(f"kernels/k{i}.cl", f"kernel void f(global int *out) {{ out[0] = {i}; }}\n")


@pytest.fixture
def nginx(world):
    if not servers.NGINX:
        pytest.skip("nginx is not installed")
    with servers.nginx(world.root / "nginx") as server:
        yield server


def new_node(world, url, *options, paths=("kernels",), **variables):
    """Builds with an empty cache, and returns the statuses and what went to stderr."""
    shutil.rmtree(world.cache, ignore_errors=True)
    run = world.clcc("build", *paths, "--remote", url, *options, env=variables)
    return [line.split()[0] for line in run.stdout.splitlines()], run.stderr


def assert_one_warning(result, cause):
    statuses, err = result
    assert statuses == ["built"] * FILES and err.count("warning:") == 1 and cause in err


@contextlib.contextmanager
def mock(answer):
    """A server that answers each request with `answer(handler)`. Gives its URL and the requests."""
    seen = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self)
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with contextlib.suppress(OSError):
                answer(self)

        do_PUT = do_GET

        def reply(self, status, body=b"", **headers):
            self.send_response(status)
            for name, value in ({"Content_Length": len(body)} | headers).items():
                if value is not None:
                    self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", seen
        finally:
            server.shutdown()


def test_the_first_node_compiles_and_the_others_fetch(world, nginx):
    url = nginx.url + "/open"
    statuses, err = new_node(world, url)
    assert statuses == ["built"] * FILES and f"uploaded {FILES}" in err and "warning" not in err
    nginx.requests()
    statuses, err = new_node(world, url, "--require-cached")
    assert statuses == ["cached"] * FILES and f"fetched {FILES}" in err
    assert [request[:2] for request in nginx.requests()] == [("GET", "200")] * FILES

    world.clcc("build", "kernels", env={"CLCACHE_REMOTE": url})
    assert world.app("file", "kernels/k2.cl", env={"CLCACHE_MODE": "strict"})["values"][0][0] == 2
    assert world.app("file", "kernels/k2.cl", "--options", "-DNEW", env={"CLCACHE_REMOTE": url})["error"] == 0
    assert nginx.requests() == []


def test_a_node_that_only_reads(world, nginx):
    assert new_node(world, nginx.url + "/open", "--remote-read-only")[0] == ["built"] * FILES
    assert {request[0] for request in nginx.requests()} == {"GET"}
    assert_one_warning(new_node(world, nginx.url + "/mirror"), "--remote-read-only")


def test_an_object_holds_no_variables_value(world, nginx):
    world.use("pocl")
    world.write("a.cl", "#define S(x) #x\n#define T(x) S(x)\n#pragma message T(KEY)\nkernel void f() {}\n")
    (world.root / "hush").mkdir()
    secrets = {"POCL_ANYTHING": "hush", "POCL_EXTRA_BUILD_FLAGS": "-DKEY=hush", "TMPDIR": world.root / "hush"}
    assert "hush" in new_node(world, nginx.url, paths=["a.cl"], **secrets)[1]
    (stored,) = (nginx.objects / "v1").iterdir()
    assert b"hush" not in stored.read_bytes()
    assert new_node(world, nginx.url, paths=["a.cl"], **secrets)[0] == ["cached"]


def test_a_fetch_that_does_not_fit_the_cap_fails(world, nginx):
    for i in range(40):
        world.write(f"many/k{i}.cl", f"kernel void f{i}() {{}}")
    new_node(world, nginx.url, paths=["many"])
    world.env["CLCACHE_MAX_SIZE"] = "100K"
    for options in ([], ["--require-cached"]):
        for present in ([], [f"many/k{i}.cl" for i in range(22)]):
            shutil.rmtree(world.cache, ignore_errors=True)
            if present:  # The others fit, but only by evicting these.
                world.clcc("build", *present, "--remote", nginx.url)
            assert "CLCACHE_MAX_SIZE" in world.clcc("build", "many", "--remote", nginx.url, *options, status=3).stderr


def test_missing_folders_are_made(world, nginx):
    url = nginx.url + "/strict/a%20b/c"
    err = new_node(world, url)[1]
    assert f"uploaded {FILES}" in err and "warning" not in err
    assert [request[1] for request in nginx.requests() if request[0] == "MKCOL"] == ["409"] * 3 + ["201"] * 4
    assert new_node(world, url)[0] == ["cached"] * FILES
    assert_one_warning(new_node(world, nginx.url + "/flat"), "MKCOL with 405")
    assert_one_warning(new_node(world, nginx.url + "/small"), "larger than it accepts")


def test_apaches_webdav(world):
    if not servers.APACHE:
        pytest.skip("Apache is not installed")
    with servers.apache(world.root / "apache") as url:
        err = new_node(world, url + "/team/cache")[1]
        assert f"uploaded {FILES}" in err and "warning" not in err
        assert new_node(world, url + "/team/cache")[0] == ["cached"] * FILES


def test_an_old_libcurl_serves_http_and_is_named_for_s3(world, nginx):
    if not servers.OLD_CURL.exists():
        pytest.skip("libcurl 7.81 is not installed")
    (world.root / "lib").mkdir()
    (world.root / "lib/libcurl.so.4").symlink_to(servers.OLD_CURL / "libcurl.so.4")
    for library in servers.OLD_CURL.glob("*.so.*"):
        if not library.name.startswith(("libcurl", "libstdc++", "libgcc")):
            (world.root / "lib" / library.name).symlink_to(library)
    world.env |= {"LD_LIBRARY_PATH": world.root / "lib", "AWS_ENDPOINT_URL": nginx.url}
    keys = {"AWS_ACCESS_KEY_ID": "KEY", "AWS_SECRET_ACCESS_KEY": "hush"}
    err = world.clcc("build", "kernels", "--remote", "s3://open", env=keys, status=3).stderr
    assert "libcurl 7.88 or later, and this system's is 7.81" in err and nginx.requests() == []
    assert f"uploaded {FILES}" in new_node(world, nginx.url + "/strict")[1]
    assert new_node(world, "s3://strict")[0] == ["cached"] * FILES


@pytest.mark.parametrize(
    "status, code, more, headers, cause",
    [
        (301, "PermanentRedirect", "", {"X_Amz_Bucket_Region": "eu-west-3"}, "set AWS_REGION=eu-west-3"),
        (301, "PermanentRedirect", "", {}, "set AWS_REGION"),
        (400, "AuthorizationHeaderMalformed", "<Region>ap-south-1</Region>", {}, "set AWS_REGION=ap-south-1"),
        (400, "IllegalLocationConstraintException", "<Region>hush \x1b[2J</Region>", {}, "set AWS_REGION)"),
        (400, "ExpiredToken", "<Token-0>hush</Token-0>", {}, "AWS_SESSION_TOKEN has expired"),
        (403, "RequestTimeTooSkewed", "", {}, "clock"),
        (403, "AccessDenied", "", {"x_amz_bucket_region": "us-east-1"}, "s3:ListBucket"),
        (404, "NoSuchBucket", "", {}, "no such bucket"),
    ],
)
def test_an_s3_refusal_names_its_cause(world, status, code, more, headers, cause):
    body = f'<?xml version="1.0"?>\n<Error><Code>{code}</Code>{more}</Error>'.encode()
    keys = {"AWS_ACCESS_KEY_ID": "KEY", "AWS_SECRET_ACCESS_KEY": "hush"}
    with mock(lambda request: request.reply(status, body, **headers)) as (url, _):
        result = new_node(world, "s3://bucket", "--remote-read-only", AWS_ENDPOINT_URL=url, **keys)
    assert_one_warning(result, cause)
    assert "hush" not in result[1]


def test_entries_merge_on_the_remote(world, nginx):
    world.use("pocl")
    url, one = nginx.url + "/open", ["kernels/k0.cl"]
    new_node(world, url, "--local-size", "2", paths=one)
    assert new_node(world, url, "--local-size", "4", paths=one)[0] == ["built"]
    assert "uploaded 1" in new_node(world, url, "--force", paths=one)[1]
    assert new_node(world, url, "--local-size", "2", "--local-size", "4", paths=one)[0] == ["cached"]

    world.clcc("clear")
    assert world.app("file", *one)["results"][0]["outcome"] == "miss"
    world.clcc("build", *one, "--local-size", "4", "--remote", url, "--require-cached")


def test_tls_is_verified_and_the_token_is_not_shown(world, nginx):
    url = f"https://127.0.0.1:{nginx.tls_port}/private/"
    trusting = {"CURL_CA_BUNDLE": nginx.certificate}
    assert_one_warning(new_node(world, url, CLCACHE_REMOTE_TOKEN=servers.TOKEN), "certificate")
    assert nginx.requests() == []
    refused = new_node(world, url, CLCACHE_REMOTE_TOKEN="wr0ng", **trusting)
    assert_one_warning(refused, "401")
    assert "wr0ng" not in refused[1] + "".join(world.lookups())
    new_node(world, url, CLCACHE_REMOTE_TOKEN=servers.TOKEN, **trusting)
    assert new_node(world, url, CLCACHE_REMOTE_TOKEN=servers.TOKEN, **trusting)[0] == ["cached"] * FILES


def test_plain_http_beyond_loopback_needs_a_flag(world, nginx):
    """libcurl itself takes any name under .localhost to 127.0.0.1, but clcc does not count it as loopback."""
    url = f"http://store.localhost:{nginx.port}/open"
    assert "--remote-allow-http" in world.clcc("build", "kernels", "--remote", url, status=2).stderr
    assert nginx.requests() == []
    assert f"uploaded {FILES}" in new_node(world, url, "--remote-allow-http")[1]


def test_wrong_urls_and_credentials_are_refused_unshown(world, nginx):
    address = f"127.0.0.1:{nginx.port}"
    for url, variables in [
        (f"http://me:hush@{address}/open", {}),
        (f"http://{address}/open?key=hush", {}),
        (f"ftp://{address}/hush", {}),
        (f"file://{world.cwd}/hush", {}),
        (nginx.url, {"CLCACHE_REMOTE_TOKEN": "hush\r\nHeader: more"}),
        ("s3://me:hush@bucket", {}),
        ("s3://", {}),
        ("s3://bucket", {"AWS_SECRET_ACCESS_KEY": "hush"}),
    ]:
        err = world.clcc("build", "kernels", "--remote", url, env={"AWS_ENDPOINT_URL": nginx.url} | variables, status=2).stderr
        assert len(err.splitlines()) == 1 and "hush" not in err
    assert nginx.requests() == []


def test_corrupt_objects_are_compiled_again_and_replaced(world, nginx):
    url = nginx.url + "/open"
    new_node(world, url)
    flipped, cut, misplaced = sorted((nginx.objects / "open/v1").iterdir())
    good = flipped.read_bytes()
    flipped.write_bytes(good[:200] + bytes([good[200] ^ 1]) + good[201:])
    cut.write_bytes(cut.read_bytes()[:10])
    misplaced.write_bytes(good)
    assert_one_warning(new_node(world, url), "damaged")
    assert new_node(world, url)[0] == ["cached"] * FILES


def test_a_dead_or_silent_server_costs_one_warning(world):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        url = "http://127.0.0.1:%d" % server.getsockname()[1]
        assert_one_warning(new_node(world, url), "connect")
        server.listen()
        assert_one_warning(new_node(world, url, "--remote-timeout", 1), "timed out")


def test_a_server_that_answers_just_in_time_is_given_up(world):
    for i in range(200):
        world.write(f"many/k{i}.cl", f"kernel void f{i}() {{}}")
    with mock(lambda request: (time.sleep(1.5), request.reply(404))) as (url, seen):
        run = world.clcc("build", "many", "--require-cached", "--remote", url, "--remote-timeout", 2, status=1)
    assert run.stderr.count("warning:") == 1 and len(seen) < 60


def endless(request):
    request.reply(200, Content_Length=None)
    while True:
        request.wfile.write(bytes(1 << 20))


def test_an_endless_answer_is_cut_off(world):
    with mock(endless) as (url, _):
        statuses, err = new_node(world, url, "--remote-timeout", 120, paths=["kernels/k0.cl"])
    assert statuses == ["built"] and "limit of 256 MiB" in err


def test_retries_are_few(world):
    with mock(lambda request: request.reply(503)) as (url, seen):
        assert_one_warning(new_node(world, url), "503")
    assert FILES < len(seen) <= 3 * FILES

    def answer(request):
        tries = sum((each.command, each.path) == (request.command, request.path) for each in seen)
        request.reply(503 if tries == 1 else 404 if request.command == "GET" else 201)

    with mock(answer) as (url, seen):
        err = new_node(world, url)[1]
    assert f"uploaded {FILES}" in err and "warning" not in err


def test_transfers_run_in_parallel(world):
    together = threading.Barrier(FILES, timeout=20)
    with mock(lambda request: (together.wait(), request.reply(404))) as (url, seen):
        assert "warning" not in new_node(world, url, "--remote-read-only")[1]
    assert len(seen) == FILES


def test_s3_headers_are_sent_and_no_redirect_gets_them(world):
    keys = {"AWS_ACCESS_KEY_ID": "KEY", "AWS_SECRET_ACCESS_KEY": "hush", "AWS_SESSION_TOKEN": "session"}
    with mock(lambda request: request.reply(404)) as (elsewhere, leaked):
        with mock(lambda request: request.reply(307, Location=elsewhere + "/x")) as (url, seen):
            result = new_node(world, "s3://bucket/a b", AWS_ENDPOINT_URL=url, AWS_REGION="eu-west-1", **keys)
    assert_one_warning(result, "redirect")
    assert leaked == [] and seen[0].path.startswith("/bucket/a%20b/v1/")
    headers = seen[0].headers
    assert headers["x-amz-security-token"] == "session" and headers["x-amz-content-sha256"] == "UNSIGNED-PAYLOAD"
    assert "/eu-west-1/s3/aws4_request" in headers["Authorization"] and "x-amz-security-token" in headers["Authorization"]


def test_s3(world):
    if not servers.WEED.exists():
        pytest.skip("SeaweedFS is not installed")
    url = "s3://kernels/a fleet+1/é"
    with servers.seaweedfs(world.root / "weed") as variables:
        err = new_node(world, url, "--remote-timeout", 120, **variables)[1]
        assert f"uploaded {FILES}" in err and "warning" not in err
        assert new_node(world, url, **variables)[0] == ["cached"] * FILES
        assert_one_warning(new_node(world, url, **variables | {"AWS_SECRET_ACCESS_KEY": "wrong"}), "AWS_SECRET_ACCESS_KEY")
        assert_one_warning(new_node(world, url, **variables | {"AWS_ACCESS_KEY_ID": "WRONG"}), "not know AWS_ACCESS_KEY_ID")
        assert_one_warning(new_node(world, url, AWS_ENDPOINT_URL=variables["AWS_ENDPOINT_URL"]), "are not set")
        assert_one_warning(new_node(world, "s3://absent", "--remote-read-only", **variables), "no such bucket")
