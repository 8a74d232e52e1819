"""In each tree the change deletes «this», and adds what is in single guillemets.

A line that says BLOCK must block, one that says WARN must warn, and no other may do either.
"""

import re

import pytest

pytestmark = pytest.mark.anyio

TREES = {
    "python names and modules": {
        "src/shop/__init__.py": "from .prices import *\n",
        "src/shop/prices.py": "«def total(a):\n    return a\n»def tax():\n    total(1)  # BLOCK\n",
        "src/shop/stats.py": "«import os\n»def total(a):\n    return os.sep  # BLOCK\n",
        "src/shop/old.py": "«def run_job(): pass\n»",
        "src/shop/vendor/job.py": "from ..old import run_job  # BLOCK\n",
        "tests/use.py": """import shop, shop.prices as p, pandas
from shop.prices import total as t  # BLOCK
from shop import stats
shop.total(1)  # BLOCK
p.total(1)  # BLOCK
stats.total(1), pandas.total(1), "total(1)", dict(total=1)  # total(1)
‹from shop.stats import never_there  # BLOCK
import shop.nowhere  # BLOCK
›try:
    from shop.prices import total
except ImportError:
    pass
""",
    },
    "python members and arguments": {
        "cart.py": """class Cart:
    def __init__(self«, size»): pass
«    def add_item(self): pass
»def send(to, «body, urgent=False»‹body, sender›): pass
def pay(amount: «int»‹str›): pass
""",
        "box.py": "class Box:\n«    weight_kg: int\n»    def f(s): s.weight_kg = s.weight_kg\n",
        "deep.py": "def g(‹a›): pass\ndef h(‹a›): pass\n",
        "api.py": "from deep import g\n",
        "star.py": "from deep import *\n",
        "top.py": "from api import g\ng()  # BLOCK\n",
        "tip.py": "from star import h\nh()  # BLOCK\n",
        "big.py": "from cart import Cart\nclass Big(Cart): pass\n",
        "far.py": "from big import Big\nBig(3)  # BLOCK\n",
        "use.py": """from cart import Cart, send, pay
def f(a: Cart, b, args):
    a.add_item()  # BLOCK
    b.add_item()  # WARN
    send(1, 2)  # BLOCK
    send(1, 2, 3), send(*args)
    pay(1)  # WARN
‹    send(1, 2, 3, cc=4)  # BLOCK
›    try:
        send(1)  # BLOCK
    except (TypeError, ValueError):
        pass
    with b.raises(TypeError):
        send(1, 2)
""",
        "study.ipynb": '{"cells": [{"source": [\n"c.add_item()  # WARN"]}]}',
        "notes.md": "Call `add_item()`.\n",
    },
    "python that needs what is not installed or not committed": {
        ".gitignore": "_version.py\n",
        "requirements.txt": "alembic\n",
        "alembic/env.py": "x = 1\n",
        "pkg/__init__.py": "",
        "pkg/fast.pyx": "",
        "pkg/ui.py": "print(_('a'))\nprint(_('b'))\n",
        "pkg/all.py": "‹from numpy import *\narray(1)\n›",
        "pkg/new.py": """‹import requests, distutils.core
from alembic import op
from alembic.config import Config
from pkg import fast, _version
from pkg.all import zeros
print(_("c"), tags)  # noqa: F821
print(_("d"))
›""",
    },
    "python members that a fixture supplies": {
        "t.py": "class T:\n    def a(self): self.app\n‹    def b(self): self.app.conf\n›",
    },
    "python code that may well be right": {
        "shim.py": "import os, sys\nsys.modules['shim.os'] = os\n",
        "b.py": "‹from shim.os import sep  # WARN\n›",
        "a.py": """import attr
def f(a): pass
@attr.s
class Point:
    x = attr.ib()
‹Point(1)  # WARN
f(1, 2)  # type: ignore[call-arg]
f(1, 2)  # BLOCK
›""",
    },
    "typescript type tests": {
        "a.ts": "export function send(«a?: 1»‹a: 1›) {}\n",
        "a.test-d.ts": "import { send } from './a'\n‹send() // WARN\n›",
    },
    "python errors of the base, moved or repeated": {
        "lib.py": "def f(a): pass\n",
        "a.py": "import lib\n«lib.gone()\n»lib.f()\n‹\nlib.f( )  # BLOCK\n›",
        "b.py": "‹import lib\nlib.gone()\n›",
    },
    "python projects with a package of the same name": {
        **{f"{name}/pyproject.toml": "" for name in "ab"},
        **{f"{name}/app/__init__.py": f"def only_{name}(): pass\n" for name in "ab"},
        "a/main.py": "‹from app import only_a\n›",
        "b/main.py": "‹from app import only_b\nfrom app import only_a  # BLOCK\n›",
        "util.py": "x = 1\n",
        "scripts/util.py": "y = 1\n",
        "scripts/run.py": "‹from util import y\n›",
    },
    "python packages without __init__": {
        "app/a.py": "«x = 1\n»",
        "app/b.py": "from app import a  # BLOCK\n‹import app.c  # BLOCK\nimport app.d\n›",
        "app/d.py": "‹from os import nowhere  # BLOCK\nfrom ast import Num\n›",
    },
    "python import left to type checkers": {
        "books.py": "class Ledger: pass\n",
        "base.py": "‹from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    ›"
        "from books import Ledger\n",
        "report.py": "from base import Ledger  # BLOCK\n",
    },
    "typescript": {
        ".gitignore": "generated/\n",
        "package.json": '{"devDependencies": {"@types/node": "1"}}',
        "tsconfig.json": '{"extends": "./tsconfig.base.json", /* own */}',
        "tsconfig.base.json": '{"compilerOptions": {"baseUrl": "src", "paths": {"@/*": ["*"]}}}',
        "src/broken.ts": "export const a = (\n",
        "src/env.d.ts": "declare const VERSION: string\n",
        "src/icons.ts": "export * from 'icon-kit'\n",
        "src/a.css": "a {}\n",
        "src/lib/math.ts": """«export const clampTo = (a: number) => a
»«export »const limit = 1
export function pad(a: string‹, n: number›, c?: string) {}
export class Cart { n = 1; «get(): void {}» }
""",
        "src/lib/index.ts": "export * from './math'\n",
        "src/app.tsx": """import { clampTo, pad, Cart } from './lib'  // BLOCK
import { limit } from 'lib/math'  // BLOCK
import * as m from '@/lib/math'
import { a } from './broken'
‹import _ from 'lodash'
import './a.css'
import { Eye } from '@/icons'
import data from '../package.json' assert { type: 'json' }
import { client } from './generated/client'
import { b } from '@/nowhere'  // BLOCK
expect(process.env, VERSION, <a href="?a&b">Terms & Conditions</a>)
›m.clampTo(1)  // BLOCK
pad('a')  // BLOCK
pad('a', 1)
new Cart().get()  // BLOCK
new Map().get(1)
""",
        "src/Price.vue": "<script>\nimport { clampTo } from './lib' // WARN\n</script>\n",
        "src/new.ts": "‹export const c = ) // BLOCK\n›",
    },
    "javascript": {
        "a.js": "«function parse() {}\n»function keep() {}\nmodule.exports = { «parse, »keep }\n",
        "b.js": """const { parse } = require('./a')  // BLOCK
const a = require('./a')
JSON.parse('')
‹a.keep(1, 2), jQuery()
›""",
    },
    "go": {
        "go.mod": "module example.com/m\ntoolchain go9.9.9\nrequire x.io/yaml.v3 v1.0.0\n",
        "kv/a.go": """package kv
import "x.io/lib"
type Store struct {
	N int
«	Size int
»}
type Mock struct{ lib.Mock }
«func Open() {}
func (s *Store) Close() {}
»func Put(k string‹, ttl int›) {}
func Count() «int»‹string› { panic(0) }
""",
        "kv/b.go": "package kv\nfunc f() { Open() } // BLOCK\n",
        "kv/c_windows.go": "package kv\nfunc g() { Open() } // BLOCK\n",
        "kv/export_test.go": "package kv\nvar F = f\n",
        "kv/a_test.go": '‹package kv_test\nimport "example.com/m/kv"\nvar _ = kv.F\n›',
        "main.go": """package main
import (
	"os"
	"example.com/m/kv"
‹	"x.io/yaml.v3"
	_ "example.com/m/nowhere" // BLOCK
›)
func main() {
	kv.Open() // BLOCK
	file, _ := os.Open("a")
	file.Close()
	new(kv.Store).Close() // BLOCK
	kv.Put("a") // BLOCK
	_ = kv.Store{Size: 1} // BLOCK
	os.Exit(kv.Count()) // BLOCK
‹	yaml.Marshal(kv.Mock{}.Called())
›}
""",
    },
    "rust": {
        "src/io.rs": "«pub fn read_all() {}\npub fn flush() {}\n»pub struct Buf;\n",
        "src/net.rs": """pub fn flush() {}
fn f() {
    assert!(io::read_all()); // WARN
    flush(); "read_all()"; // read_all()
}
""",
    },
    "java": {
        "a/Old.java": "«package a;\npublic class Old { int countAll() {} }\n»",
        "b/Use.java": """package b;
class Use {
  Old old; // WARN
  void f(int countAll) { g(countAll); }
}
""",
    },
    "c": {
        "a.h": "«#define LIMIT 3\n»int keep;\n",
        "b.cc": "int f() {\n  return LIMIT; // WARN\n}\n",
        "c.py": "LIMIT = 1\n",
    },
    "ruby": {
        "cart.rb": "class Cart\n«  def add_item\n  end\n  def owner_name\n  end\n»"
        "‹  attr_reader :owner_name\n›end\n",
        "use.rb": "x.add_item # WARN\nx.owner_name\n",
        "show.html.erb": "<%= cart.add_item %> WARN\n",
    },
    "php": {
        "Cart.php": "<?php\nclass Cart { «function addItem() {} »const A = 1; }\n",
        "use.php": "<?php\n$cart->addItem(); // WARN\n",
    },
}


def side(tree, kept, dropped):
    pattern = f"{dropped[0]}[^{dropped[1]}]*{dropped[1]}|[{kept}]"
    return {
        path: re.sub(pattern, "", text) or (None if text else "") for path, text in tree.items()
    }


def places(findings):
    return {(one["path"], one["line"]) for one in findings}


@pytest.mark.parametrize("name", TREES)
async def test_exactly_the_marked_lines_are_found(checked, name):
    before, after = side(TREES[name], "«»", "‹›"), side(TREES[name], "‹›", "«»")
    result = await checked({path: text for path, text in before.items() if text is not None}, after)
    lines = [
        (p, *line) for p, text in after.items() for line in enumerate((text or "").split("\n"), 1)
    ]
    assert result["verdict"] != "unknown", result["not_checked"]
    for mark, key in (("BLOCK", "blocking"), ("WARN", "warnings")):
        marked = {(path, number) for path, number, line in lines if mark in line}
        assert places(result[key]) == marked, result[key]
