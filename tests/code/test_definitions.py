import subprocess
import sys

import pytest

from skills.code.definitions import definitions, enclosing
from skills.code.languages import LANGUAGES, language_of
from skills.code.syntax import new_syntax_errors, syntax_errors

# Each definition as: + or - for public or not, kind, name, signature.
SAMPLES = {
    "a.py": (
        "LIMIT: int = 1\n@cache(size=(1))\nasync def get(a, *, b=1) -> int:\n    inner = 1\n"
        "class Cart(Base):\n    def _sum(self):  # why\n        pass\n",
        """+ variable LIMIT LIMIT: int
        + function get async def get(a, *, b=1) -> int
        + class Cart class Cart(Base)
        - method Cart._sum def _sum(self)""",
    ),
    "a.js": (
        "const a = 1, b = (x) => x\nfunction Box() {}\nBox.prototype.open = function (key) {}\n"
        "module.exports = { Box, size: 3, make(n) {} }\n",
        """- variable a const a
        - function b const b = (x)
        + function Box function Box()
        + method Box.open Box.prototype.open = function (key)
        + function make make(n)""",
    ),
    "a.tsx": (
        "export enum Size { S, M = 2 }\n"
        "export class Cart<T> { private n = 1; add(x?: T): void {} }\n"
        "interface Props { id: string }\nconst View = (p: Props) => <b/>\nexport default View\n",
        """+ enum Size export enum Size
        + constant Size.S S
        + constant Size.M M
        + class Cart export class Cart<T>
        - field Cart.n private n
        + method Cart.add add(x?: T): void
        - interface Props interface Props
        - field Props.id id: string
        + function View const View = (p: Props)""",
    ),
    "a.go": (
        "package a\ntype Set[K any] struct {\n\tsize int\n}\nfunc (s *Set[K]) Add(k K) error {}\n"
        "func (h hidden) Shown() {}\n",
        """+ type Set Set[K any] struct
        - field Set.size size int
        + method Set.Add func (s *Set[K]) Add(k K) error
        - method hidden.Shown func (h hidden) Shown()""",
    ),
    "a.rs": (
        "pub struct Set<K>(K);\nimpl<K> Set<K> {\n    pub fn add(&self) {}\n"
        "    pub(crate) fn grow() {}\n}\n",
        """+ struct Set pub struct Set<K>
        + impl Set impl<K> Set<K>
        + method Set.add pub fn add(&self)
        - method Set.grow pub(crate) fn grow()""",
    ),
    "A.java": (
        "public enum A { ONE; A() {} @Deprecated protected int size(int a) { return 1; } }",
        """+ enum A public enum A
        + constant A.ONE ONE
        - constructor A.A A()
        + method A.size protected int size(int a)""",
    ),
    "A.cs": (
        "namespace N { [Pure] public class A { int n = 1; public int Size() => n; } }",
        """+ class A public class A
        - field A.n int n
        + method A.Size public int Size()""",
    ),
    "a.c": (
        "typedef struct {\n int x;\n#define FLAG 1\n} point;\nstatic char *name(int a) {}\n",
        """+ type point typedef struct
        + field point.x int x
        + macro FLAG #define FLAG
        - function name static char *name(int a)""",
    ),
    "a.cpp": (
        "namespace n { class X_API A { int x; public: static int f(); };\n"
        "int A::f() { return 1; } }",
        """+ class A class A
        - field A.x int x
        + method A.f static int f()
        + method A.f int A::f()""",
    ),
    "a.rb": (
        "module Shop\n  class Cart < Base\n    def empty?; end\n    private\n"
        "    def sum(a = 1)\n      a\n    end\n  end\nend\n",
        """+ module Shop module Shop
        + class Shop.Cart class Cart < Base
        + method Shop.Cart.empty? def empty?
        - method Shop.Cart.sum def sum(a = 1)""",
    ),
    "a.php": (
        "<?php class Cart { const MAX = 1; private function sum(int $a): int {} }",
        """+ class Cart class Cart
        + constant Cart.MAX const MAX
        - method Cart.sum private function sum(int $a): int""",
    ),
    "a.kt": (
        'class Cart(val n: Int) {\n  internal fun sum() = 1\n}\nfun Cart.show(): String = ""\n',
        """+ class Cart class Cart(val n: Int)
        + property Cart.n val n: Int
        - method Cart.sum internal fun sum()
        + function show fun Cart.show(): String""",
    ),
}


def outline(path, text):
    found = definitions(text, language_of(path))
    return [f"{'-+'[d.public]} {d.kind} {d.qualified} {d.signature}" for d in found]


@pytest.mark.parametrize("path", SAMPLES)
@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_definitions(path, start, newline):
    text, expected = SAMPLES[path]
    saved = start + text.replace("\n", newline)
    assert outline(path, saved) == [line.strip() for line in expected.split("\n")]


def test_wide_and_broken_characters_do_not_shift_a_signature():
    assert outline("a.py", "# 😀 é \udcff\ndef grüß(a='😀'):\n    pass\n") == [
        "+ function grüß def grüß(a='😀')"
    ]


def test_enclosing_is_the_innermost_and_includes_decorators():
    found = definitions(
        "class A:\n    @x\n    def f(self):\n        pass\n\ng()\n", language_of(".py")
    )
    names = [one and one.qualified for one in (enclosing(found, line) for line in range(1, 7))]
    assert names == ["A", "A.f", "A.f", "A.f", None, None]


@pytest.mark.parametrize("language", LANGUAGES, ids=lambda row: row.name)
def test_every_row_has_a_grammar(language):
    assert syntax_errors("", language) == []


@pytest.mark.parametrize(
    ("path", "text", "line"),
    [("a.json", '{\n"a": 1\n"b": 2}', 2), ("a.c", "int a;\nint b = f(1;", 2), ("a.css", "a {", 1)],
)
def test_syntax_errors(path, text, line):
    assert syntax_errors(text, language_of(path))[0].line == line


def test_old_errors_are_not_new():
    before, script = "let a = = 1;\n", language_of("a.js")
    assert new_syntax_errors(before, f"f();\n{before}", script) == []
    assert [one.line for one in new_syntax_errors(before, f"{before}f(;\n", script)] == [2]


def test_the_parser_is_imported_only_when_needed():
    code = "import sys, skills.code.definitions; sys.exit('ast_grep_py' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
