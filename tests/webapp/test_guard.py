def test_only_its_own_page_with_the_token_gets_in(serve):
    server, _ = serve("mouse.mp4")
    own_path = f"/{server.token}/api/cohort"
    assert server.status(own_path, "POST", Origin=f"http://127.0.0.1:{server.port}") == 200
    through_a_tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert server.status(own_path, "POST", **through_a_tunnel) == 200
    for path in ("/", "/api/cohort", "/main.js", f"/{server.token[:-1]}/", f"/{server.token}x/", "/%ff/"):
        assert server.status(path) == 403
    for origin in ("http://other.example", "null", f"http://127.0.0.1:{server.port + 1}"):
        assert server.status(own_path, "POST", Origin=origin) == 403
    for host in ("other.example", "127.0.0.1.example", "localhost1", "127.0.0.12"):
        assert server.status(own_path, "POST", Host=host) == 403
