"""Uses under another name, and through the settings that say where an import leads."""

import pytest

MONEY = "export function round(x: number) { return x }\n"
OTHER = "export function round(x: number) { return -x }\n"
CALLER = "import {{ round }} from '{}'  // {mark}\nround(1)  // {mark}\n"


def caller(module, mark="SURE"):
    return CALLER.format(module, mark=mark)


PROJECTS = {
    "barrels that rename twice": (
        "lib/money.ts::round",
        {
            "lib/money.ts": MONEY,
            "lib/index.ts": "export { round as cents } from './money'  // SURE\n",
            "index.ts": "import { cents as c } from './lib'  // SURE\nexport { c as pence }  // SURE\n",
            "all.ts": "export * from './index'\n",
            "other.ts": "export const pence = 1, cents = 2, c = 3\n",
            "a.ts": """
                import { pence } from './all'  // SURE
                import * as lib from './lib'
                import { cents } from './other'
                pence(cents)  // SURE
                lib.cents(1)  // SURE
                unknown().c
            """,
            "b.ts": "import { cents } from '#somewhere'  // UNSURE\ncents(1)  // UNSURE\n",
        },
    ),
    "a default export": (
        "pages/home/index.tsx::Home",
        {
            "pages/home/index.tsx": "export default function Home() {}\n",
            "pages/home/menu.ts": "import Parent from '.'  // SURE\n",
            "pages/start.ts": "export { default } from './home'  // SURE\n",
            "pages/all.ts": "export { default as Start } from './start'  // SURE\n",
            "app.tsx": """
                import { Start } from './pages/all'  // SURE
                import * as page from './pages/home'
                import Other from './other/home'
                const Lazy = lazy(() => import('./pages/home'))  // UNSURE
                page.default()  // UNSURE
                const view = <Start />  // SURE
            """,
            "other/home.ts": "export default 1\n",
        },
    ),
    "a name that is exported as the default": (
        "money.ts::round",
        {
            "money.ts": "function round() {}\nexport { round as default }  // SURE\n",
            "a.ts": "import near from './money'  // SURE\nnear()  // SURE\n",
        },
    ),
    "a default export that is wrapped": (
        "button.jsx::Button",
        {
            "button.jsx": "function Button() {}\nexport default memo(Button)  // SURE\n",
            "a.jsx": "import Knob from './button'  // UNSURE\nconst view = <Knob />  // UNSURE\n",
        },
    ),
    "a default export without a name": (
        "money.js::default",
        {
            "money.js": "export default () => 1\n",
            "b.js": "export default 2\n",
            "a.js": "import one from './money'  // SURE\none()  // SURE\n",
        },
    ),
    "an object's key is an alias only where it is called": (
        "a.js::load",
        {
            "a.js": "function load() {}\nexport const api = { get: load }  // SURE\n",
            "b.js": "import { api } from './a'\napi.get()  // UNSURE\nlog(unknown().get)\n",
        },
    ),
    "constants and CommonJS exports": (
        "money.js::round",
        {
            "money.js": """
                function round() {}
                const near = round  // SURE
                exports.close = round  // SURE
                module.exports = { near, about: round }  // SURE
                const result = round()  // SURE
                log(result)
            """,
            "a.js": """
                const { near, about } = require('./money')  // UNSURE
                near()  // UNSURE
                about()  // UNSURE
                require('./money').close()  // UNSURE
                function f(c) {
                  let pick
                  pick = c ? near : null  // UNSURE
                  log(pick)
                  pick()  // UNSURE
                }
                function g(pick) { pick() }
            """,
        },
    ),
    "a TypeScript type": (
        "a.ts::Box",
        {
            "a.ts": "export class Box<T> {}\nexport type Crate = Box<string>  // SURE\n",
            "c.ts": "import { Box } from './a'  // SURE\nexport const f = (a: Box) => 1, b = new Box  // SURE\nf(b)\n",
            "b.ts": "import type { Crate } from './a'  // UNSURE\nlet c: Crate  // UNSURE\n",
        },
    ),
    "tsconfig paths, extended and with comments": (
        "packages/core/src/money.ts::round",
        {
            "packages/core/src/money.ts": MONEY,
            "app/core/money.ts": OTHER,
            "config/base.json": '{"compilerOptions": {"baseUrl": "..", /* shared */ "paths": {\n'
            '"core/*": ["missing/*", "packages/core/src/*",], '
            '"core/old/*": ["app/core/*"], "fs": ["packages/core/src/money"]}}}',
            "app/tsconfig.json": '{"files": [], "references": [{"path": "./tsconfig.app.json"}]}',
            "app/tsconfig.app.json": '{"extends": ["../config/base", "./tsconfig.app.json"]}',
            "app/a.ts": caller("core/money"),
            "app/b.ts": caller("core/old/money", ""),
            "app/c.ts": caller("fs"),
            "app/d.ts": caller("packages/core/src/money.js"),
        },
    ),
    "a config from a package, and broken ones": (
        "web/src/money.ts::round",
        {
            "web/src/money.ts": MONEY,
            "shared/package.json": '{"name": "@acme/config"}',
            "shared/web.json": '{"compilerOptions": {"paths": {"money": ["${configDir}/src/money.ts"]}}}',
            "web/jsconfig.json": '{"extends": "@acme/config/web.json"}',
            "web/src/tsconfig.json": '{"compilerOptions": {"paths": [1], "baseUrl": 2}, "extends": {',
            "web/src/package.json": '{"exports": 3, "imports": [], "dependencies": 4, "name": []}',
            "web/src/a.ts": caller("money"),
        },
    ),
    "package exports and imports": (
        "ui/src/helpers/money.ts::round",
        {
            "ui/src/helpers/money.ts": MONEY,
            "ui/src/money.ts": OTHER,
            "ui/package.json": """{"name": "ui", "imports": {"#h/*": "./src/helpers/*.ts"}, "exports": {
                "./money": {"import": "./src/helpers/money.ts"}, "./raw/*": "./src/*.ts",
                "./built": {"types": "./dist/helpers/money.d.ts", "default": "./dist/helpers/money.js"},
                "./either": {"browser": "./src/money.ts", "node": "./src/helpers/money.ts"},
                "./bundled": "./dist/money.js"}}""",
            "app/package.json": '{"dependencies": {"kit": "file:../ui", "lodash": "4"}}',
            "ui/src/own.ts": caller("#h/money"),
            "app/a.ts": caller("ui/money"),
            "app/b.ts": caller("ui/raw/money", ""),
            "app/c.ts": caller("kit/built"),
            "app/d.ts": caller("ui/either", "UNSURE"),
            "app/e.ts": caller("ui/bundled", "UNSURE"),
            "app/f.ts": caller("lodash", ""),
        },
    ),
    "a default export behind a path of another name": (
        "src/money.ts::round",
        {
            "src/money.ts": "export default function round() {}\n",
            "tsconfig.json": '{"compilerOptions": {"paths": {"@cash": ["./src/money.ts"]}}}',
            "a.ts": "import near from '@cash'  // SURE\nnear()  // SURE\n",
        },
    ),
    "a guessed module rules nothing out": (
        "src/helpers/cash.ts::round",
        {"src/helpers/cash.ts": MONEY, "src/money.ts": OTHER, "src/a.ts": caller("@/money", "UNSURE")},
    ),
    "python": (
        "shop/money.py::round_off",
        {
            "shop/money.py": "def round_off(): ...\nlegacy = round_off  # SURE\n",
            "shop/__init__.py": "from .money import round_off as cents, legacy  # SURE\n",
            "a.py": """
                import shop
                from shop import cents as pence  # SURE
                shop.cents()  # SURE
                pence()  # SURE
                shop.legacy()  # UNSURE
                def f(cents, how=pence):  # SURE
                    how(cents)  # UNSURE
                    run(key=pence)  # SURE
                def g(key):
                    key()
            """,
        },
    ),
    "a python method": (
        "a.py::Cart.total",
        {
            "a.py": "class Cart:\n    def total(self): ...\n    amount = total  # SURE\n",
            "b.py": "from a import Cart\nCart().amount()  # UNSURE\namount = 1\n",
        },
    ),
    "rust": (
        "src/money.rs::round",
        {
            "src/money.rs": "pub fn round() {}\n",
            "src/lib.rs": "mod money;\npub use money::round as cents;  // SURE\n",
            "src/a.rs": "use crate::cents;  // SURE\nfn f() {\ncents();  // SURE\ncrate::cents();  // SURE\n}\n",
            "src/b.rs": "fn f(cents: u8) -> u8 { cents }\n",
        },
    ),
    "go": (
        "money/money.go::Amount",
        {
            "go.mod": "module example.com/app\n",
            "money/money.go": "package money\ntype Amount int\n",
            "api/api.go": 'package api\nimport "example.com/app/money"\ntype Price = money.Amount  // SURE\n',
            "main.go": 'package main\nimport "example.com/app/api"\nvar p api.Price  // UNSURE\n',
        },
    ),
    "kotlin": (
        "Money.kt::Money",
        {
            "Money.kt": "package a\n\nclass Money\n\ntypealias Price = Money  // SURE\n",
            "B.kt": "package b\n\nimport a.Money as Cash  // SURE\n\nval c = Cash()  // SURE\n",
            "C.kt": "package a\n\nfun f(p: Price, c: Cash) {}  // UNSURE\nfun g(c: Cash) {}\n",
        },
    ),
    "csharp": (
        "Money.cs::Money",
        {
            "Money.cs": "namespace Shop;\nclass Money {}\n",
            "Usings.cs": "global using Price = Shop.Money;  // UNSURE\n",
            "Till.cs": "class Till {\n  Price total;  // UNSURE\n}\n",
        },
    ),
    "ruby": (
        "a.rb::Cart.total",
        {
            "a.rb": "class Cart\n  def total; end\n  alias sum total  # UNSURE\n"
            "  alias_method :due, :total  # UNSURE\nend\n",
            "b.rb": "cart.sum  # UNSURE\ncart.due  # UNSURE\npaid = cart.total  # UNSURE\npaid\n",
        },
    ),
    "php": (
        "a.php::Money",
        {
            "a.php": "<?php\nclass Money {}\n",
            "b.php": "<?php\nuse Shop\\Money as Cash;  // UNSURE\nnew Cash();  // UNSURE\n",
            "c.php": "<?php\nnew Cash();\n",
        },
    ),
    "c": (
        "a.h::point",
        {
            "a.h": "struct point { int x; };\ntypedef struct point spot;  // UNSURE\n#define PLACE spot  // UNSURE\n",
            "b.c": "spot a;  // UNSURE\nPLACE b;  // UNSURE\n",
        },
    ),
}


@pytest.mark.parametrize("project", PROJECTS)
def test_uses_are_followed_under_other_names(check_marks, project):
    check_marks(*PROJECTS[project])
