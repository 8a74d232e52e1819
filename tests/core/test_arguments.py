from skills.tools.git.committing import git_commit


def test_a_list_may_come_as_its_json_text():
    given = git_commit.bind({"message": '["a"]', "paths": ' ["a.py", "b.py"]'}).given
    assert given == {"message": '["a"]', "paths": ["a.py", "b.py"]}
