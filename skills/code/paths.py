"""What kind of file a path names."""

import re

_GENERATED_NAMES = frozenset(
    """package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb deno.lock
    uv.lock poetry.lock pdm.lock Pipfile.lock pixi.lock Cargo.lock go.sum go.work.sum Gemfile.lock
    composer.lock Podfile.lock Package.resolved pubspec.lock mix.lock flake.lock gradle.lockfile
    packages.lock.json .terraform.lock.hcl .DS_Store Thumbs.db""".split()  # noqa: SIM905
)
_GENERATED_ENDINGS = (".pyc", ".pb.go", ".pb.cc", ".pb.h", "_pb2.py", "_pb2.pyi", "_pb2_grpc.py")
_MINIFIED = re.compile(r"[.-]min\.(js|css)$|\.(m?js|ts|css)\.map$")
_INSTALLED = re.compile(r"(^|/)(node_modules|site-packages|\.yarn)/")
_FIXTURE = re.compile(
    r"(?i)(^|/)(\w*fixtures?\w*|test[_-]?data|\w*snapshots\w*"
    r"|(tests?|specs?|__tests__)/(.+/)?(data|\w*cases|inputs?|resources|samples))/"
    r"|\.(test-d|tst)\.[cm]?tsx?$"
)
_WORKFLOW = re.compile(
    r"""^\.(?:github|gitea|forgejo)/(?:workflows|actions)/
      | ^\.(?:circleci|buildkite|woodpecker|gitlab/ci|azure-pipelines)/ | (?:^|/)Jenkinsfile[^/]*$
      | (?:^|/)(?:[^/]*\.gitlab-ci|\.travis|\.drone|\.cirrus|\.?appveyor|azure-pipelines[^/]*
                 |bitbucket-pipelines|cloudbuild|\.woodpecker)\.ya?ml$""",
    re.VERBOSE,
)
_TEST_PATH = re.compile(
    r"(^|/)(tests?|__tests__|specs?|fixtures?|testdata|\w*[a-z]Test|[\w.]+\.\w*Tests?)/|(^|/)(test_[^/]*|conftest)\.py$"
    r"|[._-](test|spec)\.\w+$|Tests?\.(java|kt|cs|php)$"
)


def is_generated(path: str) -> bool:
    return (
        path.rpartition("/")[2] in _GENERATED_NAMES
        or path.endswith(_GENERATED_ENDINGS)
        or path.startswith(("dist/", "node_modules/"))
        or "/node_modules/" in path
        or is_minified(path)
    )


def is_minified(path: str) -> bool:
    return bool(_MINIFIED.search(path))


def is_built(path: str) -> bool:
    """Whether a bundler wrote it."""
    return is_minified(path) or bool(re.search(r"(^|/)dist/.*\.([cm]?js|d\.[cm]?ts)$", path))


def is_installed(path: str) -> bool:
    """Whether a package manager put it there."""
    return bool(_INSTALLED.search(path))


def is_fixture(path: str) -> bool:
    """Whether it is input for tests, or a test of types, which may be broken on purpose."""
    return bool(_FIXTURE.search(path))


def is_workflow(path: str) -> bool:
    """Whether it configures CI."""
    return bool(_WORKFLOW.search(path))


def is_test(path: str) -> bool:
    return bool(_TEST_PATH.search(path))
