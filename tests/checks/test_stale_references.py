"""In each tree the change deletes «this», and adds what is in single guillemets."""

import re

import pytest

from skills.tools.changes import change_map

pytestmark = pytest.mark.anyio

TREES = {
    "python functions": {
        "src/shop/__init__.py": "from .prices import *\n",
        "src/shop/prices.py": "«def total(a):\n    return a\n»def tax():\n    total(1)  # STALE\n",
        "src/shop/stats.py": "def total(a):\n    return total(a)\n",
        "tests/use.py": """import shop, shop.prices as p, pandas
from shop.prices import total as t  # STALE
from shop import stats
shop.total(1)  # STALE
p.total(1)  # STALE
t(1)  # STALE
stats.total(1), pandas.total(1), "total(1)", dict(total=1)  # total(1)
def f(total, row):
    return total(1), row.total()
try:
    from shop.prices import total
except ImportError:
    pass
""",
    },
    "python methods": {
        "cart.py": """class Cart:
    n = 1
«    def close(self): pass
    def add_item(self): pass
    def total(self): pass
»class Door:
    def close(self): pass
class Big(Cart):
    def go(self):
        self.close()  # STALE
""",
        "use.py": """from cart import Cart, Door
def f(a: Cart | None, b: Door, c, cart):
    a.close()  # STALE
    b.close(), c.close(), open("x").close()
    c.add_item()  # STALE
    cart.total()  # STALE
    c.total()
class Shop:
    def __init__(self):
        self.basket = Cart()
    def pay(self):
        self.basket.close()  # STALE
""",
    },
    "python replaced by an import, a base or a builtin": {
        "a.py": """«def wraps(f): pass
def open(p): pass
»‹from functools import wraps
›from django.views import View
class Base:
    n = 1
‹    def sum_up(self): pass
›class Page(Base, View):
«    def sum_up(self): pass
    def get_queryset(self): return super().get_queryset()
»    def go(self):
        self.sum_up(), self.get_queryset(), wraps(open)
""",
        "b.py": "from a import wraps\n",
    },
    "python deleted module": {
        "pkg/old.py": "«def run_job(): pass\n»",
        "pkg/use.py": "from . import old\nold.run_job()  # STALE\n",
    },
    "python arguments": {
        "a.py": """def send(to, «body, urgent=False»‹body, sender, *, retry=1›): pass
class Box:
    def __init__(self«, size»): pass
    def put(self, a‹, b›): pass
@command
def main(‹verbose›): pass
""",
        "b.py": """from a import *
send(1, 2)  # STALE
send(1, 2, urgent=True)  # STALE
send(1, 2, 3), send(*args), send(1, 2, sender=3), main()
box = Box(3)  # STALE
box.put(1)  # STALE
box.put(1, 2), Box.put(box, 1, 2), queue.put(1)
with raises(TypeError):
    send(1, 2)
""",
    },
    "typescript": {
        "src/lib/math.ts": """«export const clamp = (a: number) => a
»export function pad(a: string‹, n: number›, c?: string) {}
export class Cart { n = 1; «get(): void {}» }
""",
        "src/lib/index.ts": "export * from './math'\n",
        "src/app.tsx": """import { clamp, pad, Cart } from './lib'  // STALE
import * as m from '@/lib/math'
import _ from 'lodash'
m.clamp(1)  // STALE
_.clamp(1); const o = { clamp: 1 }; o.clamp; `clamp(1)`
pad('a')  // STALE
pad('a', 1)
new Cart().get()  // STALE
new Map().get()
""",
    },
    "commonjs": {
        "a.js": "«function parse() {}\n»function keep() {}\nmodule.exports = { «parse, »keep }\n",
        "b.js": """const { parse } = require('./a')  // STALE
const a = require('./a')
a.parse()  // STALE
JSON.parse()
""",
    },
    "go": {
        "go.mod": "module example.com/m\n",
        "kv/a.go": """package kv
type Store struct {
	N int
«	Size int
»}
«func Open() {}
func (s *Store) Close() {}
»func Put(k string‹, ttl int›) {}
func New() (*Store, error) {}
""",
        "kv/b.go": "package kv\nfunc f() { Open() } // STALE\n",
        "db/a.go": "package db\nfunc Open() { Open() }\n",
        "main.go": """package main
import (
	"os"
	"example.com/m/db"
	"example.com/m/kv"
)
func main() {
	kv.Open() // STALE
	db.Open()
	file, _ := os.Open()
	file.Close()
	s, err := kv.New()
	s.Close() // STALE
	kv.Put("a") // STALE
	kv.Put("a", 1)
	_ = kv.Store{Size: 1} // STALE
}
""",
    },
    "go methods that a library's type now supplies": {
        "a.go": 'package a\nimport "x.io/lib"\ntype Mock struct {\n‹\tlib.Mock\n›}\n'
        "«func (m *Mock) RegisterSelect() {}\n»func f(m *Mock) { m.RegisterSelect() }\n",
    },
    "circles of imports and long chains of values": {
        **{f"m{n}.py": "".join(f"from m{k} import *\n" for k in range(12)) for n in range(12)},
        "m0.py": "from m1 import *\n«def gone(): pass\n»"
        "class A:\n    n = 1\n«    def get(s): pass\n»",
        "use.py": "from m5 import gone, A  # STALE\nv0 = A\n"
        + "".join(f"v{n + 1} = v{n}.next\n" for n in range(500))
        + "v500.get()\n",
    },
    "rust": {
        "Cargo.toml": '[package]\nname = "my-kv"\n',
        "src/lib.rs": "pub mod io;\nmod net;\nfn f() { io::read(); } // STALE\n",
        "src/io.rs": "«pub fn read() {}\n»pub struct Buf;\nimpl Buf {\n"
        "«    pub fn len(&self) {}\n»}\n",
        "src/net.rs": """use crate::io::{self, Buf};
fn read(b: &Buf, v: Vec<u8>) {
    assert!(io::read()); // STALE
    read(); std::fs::read(); v.len();
    b.len(); // STALE
}
""",
        "src/macros.rs": "«macro_rules! log_error { () => {} }\n»fn f() {}\n",
        "src/log.rs": "fn f() { log_error!(); } // STALE\n",
        "tests/t.rs": "use my_kv::io::read; // STALE\n",
    },
    "java": {
        "a/Cart.java": "package a;\npublic class Cart { «public int size() {} »int n; }\n",
        "a/Old.java": "«package a;\npublic class Old {}\n»",
        "c/Old.java": "package c;\npublic class Old { Old next; }\n",
        "b/Use.java": """package b;
import a.*;
class Use extends Cart {
  Old old; // STALE
  void f(Cart cart, java.util.List<Cart> list, int size) {
    cart.size(); // STALE
    size(); // STALE
    list.size(); f(size);
  }
}
""",
    },
    "csharp": {
        "Cart.cs": "namespace A;\n"
        "public partial class Cart { «public void Clear() {} void Tidy() {} »}\n",
        "Cart.More.cs": "namespace A;\n"
        "partial class Cart { ‹void Tidy() {} ›void F() { Tidy(); } }\n",
        "Use.cs": """using A;
class Use { void F(List<int> list) {
  var cart = new Cart();
  cart?.Clear(); // STALE
  list.Clear();
} }
""",
    },
    "c": {
        "a.h": "int grow(int n);\n«#define LIMIT 3\n»",
        "a.c": "«int grow(int n) { return n; }\n»int keep;\n",
        "b.c": "int f(struct s *p) {\n  grow(1); // STALE\n  p->grow(1);\n"
        "  return LIMIT; // STALE\n}\n",
        "c.c": "static int grow(int n) { return n; }\nint g(void) { return grow(1); }\n",
    },
    "cpp": {
        "a.h": "namespace n {\nclass Set {\n public:\n  void Go();\n"
        "«  int size() { return 0; }\n»};\n}\n",
        "a.cc": """void Set::Go() {
  size(); // STALE
}
void f(n::Set* set, std::string s) {
  set->size(); // STALE
  s.size();
}
""",
    },
    "c++ namespaces and function types": {
        "p.h": "namespace port {\n«class Once {};\n»}\n«typedef void (Fn)(int a);\n»",
        "a.cc": "static port::Once once; // STALE\nvoid f(Fn *fn) {} // STALE\nstd::Once other;\n",
    },
    "c macros that a new library supplies": {
        "t.h": '«#define TEST(a) void a()\n»‹#include "gtest/gtest.h"\n›',
        "a.cc": "int f() { TEST(1); }\n",
    },
    "a class and a value of one name": {
        "a.ts": "export class Box { constructor(‹a: number›) {} }\nexport type Box = 1\n"
        "new Box() // STALE\n",
    },
    "a namespace as the whole export": {
        "a.d.ts": "«export type Size = 1\n»‹import { Size } from './a.cjs'\n›"
        "export type Box = Size\n",
        "a.d.cts": "declare namespace b {\n  type Size = 1\n}\nexport = b;\n",
    },
    "ruby": {
        "cart.rb": "module Shop\n  class Cart\n«    MAX = 1\n    def add_item\n    end\n"
        "    def owner_name\n    end\n»‹    attr_reader :owner_name\n›  end\nend\n",
        "use.rb": "Shop::Cart::MAX # STALE\nOther::MAX\nx.add_item # STALE\nx.owner_name\n",
    },
    "ruby locals outside any method": {
        "a.rb": "«def m(text)\nend\n»",
        "b.rb": "it 'works' do\n  m = create\n  m.id\nend\nit 'breaks' do\n  m(1) # STALE\nend\n",
        "c.rb": "m = 1\nputs m\n",
    },
    "php": {
        "Cart.php": "<?php\nnamespace Shop;\nclass Cart { «function get() {} »const A = 1; }\n",
        "use.php": """<?php
use Shop\\Cart;
function f(Cart $cart, Client $http, $get) {
  $cart->get(); // STALE
  $http->get($get);
}
""",
    },
    "stand-ins for what a library has": {
        "a.c": "«#ifndef MAX\n#define MAX(a, b) a\n#endif\n»int f() { return MAX(1, 2); }\n",
        "a.rb": "«class IO\n  X = 1\nend\n»IO.pipe\n",
        "A.cs": "«namespace System.Threading;\nclass Lock {}\n»",
        "B.cs": "using System.Threading;\nclass B { Lock gate; }\n",
    },
    "java rewritten in kotlin": {
        "Pen.java": "«class Pen { void setLineWidth(int n) {} }\n»",
        "Pen.kt": "‹class Pen {\n  var lineWidth = 1\n}\n›",
        "Use.java": "class Use { void f(Pen pen) { pen.setLineWidth(1); } }\n",
    },
    "kotlin": {
        "a.kt": "package a\n«fun String.toSlug() = this\nfun load() = 1\n»val n = 1\n",
        "b.kt": """package b
import a.load // STALE
fun f(s: String, p: Properties) {
  s.toSlug() // STALE
  p.load()
}
""",
    },
}


def side(tree, kept, dropped):
    texts = {
        path: re.sub(f"{dropped[0]}[^{dropped[1]}]*{dropped[1]}|[{kept}]", "", text)
        for path, text in tree.items()
    }
    return {path: text or None for path, text in texts.items()}


def places(result):
    return {(one["path"], one["line"]) for one in result["stale_references"]}


@pytest.mark.parametrize("name", TREES)
async def test_exactly_the_marked_lines_are_stale(mapped, name):
    before = side(TREES[name], "«»", "‹›")
    after = side(TREES[name], "‹›", "«»")
    result = await mapped({path: text for path, text in before.items() if text}, after)
    lines = ((path, enumerate((text or "").split("\n"), 1)) for path, text in after.items())
    assert places(result) == {
        (path, n) for path, each in lines for n, line in each if "STALE" in line
    }


LIBRARY = "def fetch_user(user_id):\n    return database.users.find(user_id)\n"


@pytest.mark.parametrize("committed", [True, False])
async def test_a_call_added_on_the_base_meanwhile(repo, ctx, committed):
    repo.commit({"users.py": LIBRARY, "app.py": "import users\n"})
    repo.git("branch", "work")
    repo.commit({"app.py": "import users\nusers.fetch_user(1)\n"})
    repo.git("switch", "-q", "work")
    (repo.commit if committed else repo.write)({"users.py": LIBRARY.replace("fetch_", "load_")})
    objects = repo.git("count-objects")

    result = await change_map(ctx)

    assert result["merge_conflicts"] == []
    assert result["stale_references"] == [
        {
            "symbol": "fetch_user",
            "path": "app.py",
            "line": 2,
            "reason": "renamed",
            "detail": "`fetch_user` was renamed to `load_user`.",
            "defined_in": "users.py",
            "code": "users.fetch_user(1)",
            "on_base": True,
        }
    ]
    assert repo.git("count-objects") == objects


async def test_lines_count_in_the_branch_and_callers_the_base_dropped_are_fine(repo, ctx):
    caller = "import users\n\n\n\n\nusers.fetch_user(1)\n"
    repo.commit({"users.py": LIBRARY, "app.py": caller, "job.py": caller})
    repo.git("branch", "work")
    repo.commit({"app.py": f"import os\n{caller}", "job.py": None})
    repo.git("switch", "-q", "work")
    repo.commit({"users.py": "x = 1\n"})
    assert places(await change_map(ctx, "main...work")) == {("app.py", 6)}


async def test_a_use_whose_import_was_updated_without_it(mapped):
    before = {"users.py": LIBRARY, "app.py": "from users import fetch_user\nfetch_user(1)\n"}
    after = {
        "users.py": LIBRARY.replace("fetch_", "load_"),
        "app.py": "from users import load_user\nfetch_user(1)\n",
    }
    assert places(await mapped(before, after)) == {("app.py", 2)}


async def test_an_import_from_a_file_that_was_moved(mapped):
    before = {"users.py": LIBRARY, "app.py": "from users import fetch_user\n"}
    result = await mapped(before, {"users.py": None, "people.py": LIBRARY})
    assert [one["detail"] for one in result["stale_references"]] == [
        "`fetch_user` was moved to people.py."
    ]


async def test_a_file_that_no_longer_parses_has_lost_nothing(mapped):
    before = {"a.py": f"a = 1\n{LIBRARY}", "b.py": "from a import a, fetch_user\n"}
    result = await mapped(before, {"a.py": f"a = (\n{LIBRARY}"})
    assert result["stale_references"] == []
    assert [one["path"] for one in result["syntax_errors"]] == ["a.py"]
