"""Whatever may be the definition when the code runs is unsure. The lines without a mark are proven namesakes."""

import pytest

STORES = """
    class Disk:
        def save(self): ...
    class Cloud:
        def save(self): ...
        def twice(self):
            self.save()
"""

PROJECTS = {
    "python values": (
        "store.py::Disk.save",
        {
            "store.py": STORES,
            "a.py": """
                from store import Cloud, Disk
                FIXED, _ = None, None
                KEPT = Cloud()
                SWAPPED = Cloud()
                PATCHED = Cloud()
                def swap():
                    global SWAPPED
                    SWAPPED = make()
                def f(typed: Cloud, many: list[Cloud], text: str):
                    typed.save()  # UNSURE
                    many[0].save()  # UNSURE
                    text.save()
                    KEPT.save()
                    SWAPPED.save()  # UNSURE
                    PATCHED.save()  # UNSURE
                    made = Cloud()
                    made.save()
                    inner = Cloud()
                    def change():
                        nonlocal inner
                        inner = Disk()
                    inner.save()  # SURE
                    matched = Cloud()
                    match typed:
                        case [matched]:
                            matched.save()  # UNSURE
                class App:
                    def __init__(self):
                        self.store = Cloud()
                    def make(self):
                        return Cloud()
                    def run(self):
                        self.store.save()  # UNSURE
                        self.make().save()  # UNSURE
                class Factory(Cloud):
                    def __new__(cls): ...
                Factory().save()  # UNSURE
            """,
            "b.py": "import a\na.PATCHED = other()\n",
        },
    ),
    "a python mixin": (
        "store.py::Disk.save",
        {
            "store.py": STORES.replace(
                "def save(self): ...\n        def twice", "def save(self): ...  # UNSURE\n        def twice"
            ).replace("self.save()", "self.save()  # UNSURE"),
            "fast.py": "from store import Disk as Base\nclass Fast(Base): ...\n",
            "both.py": "import store, fast\nclass Both(fast.Fast, store.Cloud): ...\n",
        },
    ),
    "a patched method": (
        "disk.py::save",
        {
            "disk.py": "def save(): ...\n",
            "cloud.py": "def save(): ...\n",
            "a.py": "import cloud, disk\ncloud.save = disk.save  # SURE\n",
            "b.py": "import cloud\ncloud.save()  # UNSURE\n",
        },
    ),
    "python imports": (
        "disk.py::load",
        {
            "disk.py": "def load(): ...\n",
            "cloud.py": "def load(): ...\n",
            "a.py": """
                try:
                    from cloud import load
                except ImportError:
                    from disk import load  # SURE
                load()  # UNSURE
            """,
            "b.py": "def load(): ...\nfrom disk import *\nload()  # UNSURE\n",
            "c.py": "from disk import *\ndef load(): ...\nload()\n",
            "d.py": "from cloud import *\nfrom disk import *\nload()  # UNSURE\n",
            "e.py": "def run(load):\n    print(load)\n    load()  # UNSURE\n",
            "f.py": "from disk import load  # SURE\nclass A:\n    x = load()  # SURE\n    def load(self): ...\n",
        },
    ),
    "typescript": (
        "store.ts::Disk.save",
        {
            "store.ts": """
                export class Disk { save() {} }
                export class Cloud { constructor(key: string) {} save() {} }
                export class Tape { save() {} rewind() {} }
                export interface Both { save(): void; flush(): void }  // UNSURE
                export class Cached extends Disk { flush() {} }
            """,
            "package.json": '{"dependencies": {"lib": "1"}}',
            "a.ts": """
                import { Disk, Cloud, Tape, Both } from './store'
                import type { Saver } from 'lib'
                function f(cloud: Cloud, tape: Tape, narrowed: Tape, both: Both, saver: Saver) {
                  cloud.save()  // UNSURE
                  tape.save()
                  if (narrowed instanceof Disk) narrowed.save()  // UNSURE
                  both.save()  // UNSURE
                  saver.save()  // UNSURE
                  const made = new Cloud('a')
                  made.save()
                }
            """,
            "b.js": """
                import { Tape } from './store'
                function swap() { early = other(); [pair] = others(); lazy ??= other() }
                let early = new Tape(), pair = new Tape(), lazy = new Tape(), kept = new Tape()
                early.save()  // UNSURE
                pair.save()  // UNSURE
                lazy.save()  // UNSURE
                kept.save()
                class App {
                  store = new Tape()
                  run() { this.store.save() }  // UNSURE
                }
            """,
        },
    ),
    "a module's forms": (
        "src/clock.ios.ts::now",
        {
            "src/clock.ios.ts": "export function now() {}\n",
            "src/clock.ts": "export function now() {}  // UNSURE\n",
            "src/a.ts": "import { now } from './clock'  // UNSURE\n",
        },
    ),
    "go": (
        "disk.go::Disk.Write",
        {
            "go.mod": "module example.com/app\n",
            "disk.go": """
                package app
                type Disk struct{}
                func (d Disk) Write(p []byte) {}
                type Closing struct {
                    Disk
                }
                func (c Closing) Close() {}
                type Sink interface {
                    Write(p []byte)  // UNSURE
                    Close()
                }
            """,
            "a.go": """
                package app
                import ("bytes"; "io"; "net/http")
                func f(w io.Writer, b *bytes.Buffer, s Sink, r *http.Request, v any) {
                    w.Write(nil)  // UNSURE
                    w.Write()
                    b.Write(nil)
                    s.Write(nil)  // UNSURE
                    io.MultiWriter(w).Write(nil)  // UNSURE
                    v.(io.Writer).Write(nil)  // UNSURE
                    Logged{w}.Write(nil)  // UNSURE
                }
                type Logged struct{ io.Writer }
            """,
        },
    ),
    "java": (
        "Disk.java::Disk.size",
        {
            "Disk.java": "class Disk extends java.util.AbstractList {\n  public int size() {}\n}\n",
            "Sized.java": "interface Sized {\n  int size();  // UNSURE\n}\n",
            "Unrelated.java": "interface Unrelated {\n  int size();\n}\n",
            "Both.java": "class Both extends Disk implements Sized {}\n",
            "A.java": """
                import java.util.List;
                class A {
                  void f(Sized sized, Unrelated other, List<String> list) {
                    sized.size();  // UNSURE
                    other.size();
                    list.size();  // UNSURE
                  }
                }
            """,
        },
    ),
    "a C# partial class": (
        "A.cs::Disk.Save",
        {
            "A.cs": "partial class Disk {\n  void Save() {}\n}\n",
            "B.cs": "partial class Disk {\n  void Save(int x) {  // UNSURE\n    Save();  // UNSURE\n  }\n}\n",
        },
    ),
    "a Kotlin extension": (
        "A.kt::save",
        {
            "A.kt": "fun Disk.save(twice: Boolean) {}\n",
            "B.kt": "class Disk {\n    fun save() {}  // UNSURE\n}\n\nfun f(d: Disk) = d.save(true)  // UNSURE\n",
        },
    ),
    "a Rust inline module": (
        "src/lib.rs::load",
        {
            "src/lib.rs": "mod disk {\n    pub fn load() {}\n}\n",
            "src/cloud.rs": "pub fn load() {}\n",
            "src/a.rs": "use crate::disk::load;  // UNSURE\n",
        },
    ),
    "python class attributes and callbacks": (
        "a.py::load",
        {
            "a.py": "def load(): ...\n",
            "b.py": """
                import a
                class Job:
                    step = a.load  # SURE
                    def __init__(self, load):
                        self.load = load
                    def run(self, other):
                        self.step()  # UNSURE
                        self.load()  # UNSURE
                        other.step = 1
                picked = a.load if fast else None  # SURE
                picked()  # UNSURE
            """,
        },
    ),
    "a python module beside its namesake": (
        "lib/tools.py::load",
        {
            "lib/tools.py": "def load(): ...\n",
            "app/tools.py": "def load(): ...\n",
            "app/a.py": "from tools import load  # UNSURE\n",
        },
    ),
    "javascript objects": (
        "a.js:2",
        {
            "a.js": "export const disk = {\n  save() {\n  },\n}\n",
            "b.js": """
                import { disk } from './a'
                const mixed = { save() {}, ...disk }
                mixed.save()  // UNSURE
                const own = { save() {} }
                own.save()
                Object.assign(own, disk)
            """,
        },
    ),
    "a typescript override that returns another type": (
        "a.ts::Sub.run",
        {
            "a.ts": """
                class Base { run() {} }  // UNSURE
                class Sub extends Base { run() {} }
                class Other { run() {} stop() {} }
                function f<T extends Base>(a: T, b: Base | Other, c: Other, d: Pick<Other, 'run'>) {
                  a.run()  // UNSURE
                  b.run()  // UNSURE
                  c.run()
                  d.run()  // UNSURE
                }
            """,
        },
    ),
    "rust traits": (
        "a.rs::Disk.save",
        {
            "a.rs": """
                trait Store { fn save(&self); }  // UNSURE
                struct Disk;
                struct Cloud;
                impl Store for Disk {
                    fn save(&self) {}
                }
                impl Cloud { fn save(&self) {} }
                fn f<T: Store>(a: &dyn Store, b: T, c: Cloud, d: Box<dyn Store>) {
                    a.save();  // UNSURE
                    b.save();  // UNSURE
                    c.save();
                    d.save();  // UNSURE
                    let c = Disk {};
                    c.save();  // SURE
                }
            """,
        },
    ),
    "kotlin and its smart casts": (
        "A.kt::Disk.save",
        {
            "A.kt": "open class Disk {\n    fun save() {}\n}\n",
            "B.kt": """
                interface Store {
                    fun save()  // UNSURE
                }
                class Both : Disk(), Store
                class Cloud {
                    fun save() {}
                }
                fun f(a: Any, s: Store, c: Cloud) {
                    if (a is Disk) a.save()  // UNSURE
                    s.save()  // UNSURE
                    c.save()
                }
            """,
        },
    ),
    "go variables and platforms": (
        "open_linux.go::open",
        {
            "open_linux.go": "package a\nfunc open() {}\nvar hook = open  // SURE\n",
            "open_darwin.go": "package a\nfunc open() {}  // UNSURE\nfunc f() { open() }  // UNSURE\n",
            "a.go": "package a\nfunc g() {\n\topen()  // SURE\n\thook()  // UNSURE\n}\n",
        },
    ),
    "rust patterns that hide a variable": (
        "a.rs::Disk.save",
        {
            "a.rs": """
                struct Disk;
                struct Cloud;
                impl Disk { fn save(&self) {} }
                impl Cloud { fn save(&self) {} }
                fn f(s: Cloud) {
                    match any() { s => s.save() }  // UNSURE
                    for &s in any() { s.save() }  // UNSURE
                    if let Holder { store: s } = any() { s.save() }  // UNSURE
                    s.save()
                }
            """,
        },
    ),
    "java patterns that hide a field": (
        "Disk.java::Disk.save",
        {
            "Disk.java": "class Disk {\n  void save() {}\n}\n",
            "Cloud.java": """
                class Cloud {
                  Cloud s;
                  void save() {
                    switch (any()) {
                      case Disk s -> s.save();  // SURE
                      case Holder(Disk s) -> s.save();  // SURE
                      default -> s.save();
                    }
                  }
                }
            """,
        },
    ),
    "C# patterns that hide a field": (
        "Disk.cs::Disk.Save",
        {
            "Disk.cs": "class Disk {\n  void Save() {}\n}\n",
            "Cloud.cs": """
                class Cloud {
                  Cloud s;
                  void Save() { s.Save(); }
                  void A() { var (s, n) = Any(); s.Save(); }  // UNSURE
                  void B() { if (Any() is Disk { Size: 1 } s) s.Save(); }  // UNSURE
                  object C() => from s in Any() select s.Save();  // UNSURE
                }
            """,
        },
    ),
    "more assignments than are followed": (
        "store.py::Disk.save",
        {
            "store.py": STORES,
            "a.py": "from store import *\n" + "s = Cloud()\n" * 50 + "s = Disk()\ns.save()  # UNSURE\n",
        },
    ),
}


@pytest.mark.parametrize("project", PROJECTS)
def test_a_namesake_needs_proof(check_marks, project):
    check_marks(*PROJECTS[project])
