def test_skills_over_rest_and_their_openapi(repo, serve):
    repo.commit({"a.txt": "a\n"})
    server = serve()

    def post(name, body=b""):
        return server.http.post(f"/api/skills/{name}", content=body)

    assert post("git_status").json()["is_clean"] is True
    text = post("read_file", b'{"path": "a.txt"}')
    assert text.headers["content-type"].startswith("text/plain")
    for response, status, fault in [
        (post("git_stats"), 404, "git_status"),
        (post("git_log", b'{"max_count": "x"}'), 422, "max_count"),
        (post("git_log", b"{"), 400, "not valid JSON"),
        (post("git_log", b'{"branch": "nope"}'), 400, "nope"),
        (post("git_status", b'{"repoPath": "/"}'), 403, "--root"),
    ]:
        assert (response.status_code, fault in response.json()["detail"]) == (status, True)
    paths = server.anonymous.get("/openapi.json").json()["paths"]
    body = paths["/api/skills/get_github_issue"]["post"]["requestBody"]
    assert body["content"]["application/json"]["schema"]["required"] == ["issue_number"]
    assert "/api/copilot" in paths
