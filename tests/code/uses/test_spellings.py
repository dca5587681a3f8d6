"""Uses that the language spells otherwise than the definition."""

import pytest

from agentpack_git.api.find import find, find_all
from agentpack_git.find import FindRequest

PROJECTS = {
    "a PHP function in another case": (
        "a.php::netTotal",
        {
            "a.php": "<?php\nfunction netTotal() {}\n",
            "b.php": "<?php\nnettotal();  // UNSURE\n$nettotal = NETTOTAL;\nNetTotal ();  // UNSURE\n",
        },
    ),
    "a PHP class in another case": (
        "a.php::Cart",
        {"a.php": "<?php\nclass Cart {}\n", "b.php": "<?php\nnew cart;  // UNSURE\n$cart = $this->cart;\n"},
    ),
    "a C# attribute": (
        "A.cs::LoggedAttribute",
        {
            "A.cs": "class LoggedAttribute : Attribute {}\nclass Logged {}\n",
            "B.cs": """
                [Logged]  // UNSURE
                class B {
                  [Other(1), Shop.Logged("a")] void F() {}  // UNSURE
                  [return: Logged] Logged G() {}  // UNSURE
                  Logged field;
                }
            """,
        },
    ),
    "a C# attribute's constructor": (
        "A.cs::LoggedAttribute.LoggedAttribute",
        {
            "A.cs": "class LoggedAttribute {\n  public LoggedAttribute(int x) {}\n}\n",
            "B.cs": "[Logged(1)]  // UNSURE\nclass B {}\n",
        },
    ),
    "a C# constructor": (
        "Book.cs::Book.Book",
        {
            "Book.cs": """
                class Book {
                  public Book(int pages) {}
                  public Book() : this(1) {}  // UNSURE
                }
                class Novel : Book {
                  Novel() : base(300) {}  // UNSURE
                  Novel(int x) {}  // UNSURE
                }
                class Comic(int x) : Book(x) {}  // UNSURE
            """,
            "Shelf.cs": """
                class Shelf<T> where T : new() {
                  Book first = new(1);  // UNSURE
                  List<int> all = new();
                  Book Next { get; } = new(2);  // UNSURE
                  Book last;
                  void F() {
                    Add(new(3));  // UNSURE
                    var b = new Book { };  // SURE
                  }
                }
            """,
        },
    ),
    "a Java constructor": (
        "Book.java::Book.Book",
        {
            "Book.java": "class Book {\n  Book(int x) {}\n  Book() {\n    this(1);  // UNSURE\n  }\n}\n",
            "Novel.java": """
                class Novel extends Book {
                  Novel() {
                    super(3);  // UNSURE
                    super.toString();
                  }
                  Supplier<Book> make = Book::new;  // SURE
                  Book other;
                }
            """,
            "Comic.java": "class Comic extends Book {  // UNSURE\n  Object o = new Comic();  // UNSURE\n}\n",
        },
    ),
    "a Java enum's constructor": (
        "Size.java::Size.Size",
        {"Size.java": "enum Size {\n  BIG(2),  // UNSURE\n  SMALL(1);  // UNSURE\n  Size(int x) {}\n}\n"},
    ),
    "a Python constructor": (
        "a.py::Book.__init__",
        {
            "a.py": """
                class Book:
                    def __init__(self): ...
                    @classmethod
                    def blank(cls):
                        return cls()  # UNSURE
                class Comic(Book): ...  # UNSURE
                class Novel(Book):
                    def __init__(self):  # SURE
                        super().__init__()  # SURE
            """,
            "b.py": """
                from a import (
                    Book as Tome,
                    Comic, Novel,
                )
                Tome()  # SURE
                Comic()  # UNSURE
                Novel()
                shelf = defaultdict(Tome)  # UNSURE
                def f(x: Tome, y: list[Tome]) -> Tome:
                    return isinstance(x, Tome)
            """,
        },
    ),
    "a TypeScript constructor": (
        "a.ts::Book.constructor",
        {
            "a.ts": """
                export class Book {
                  constructor() {}
                  static blank(): Book {
                    return new this()  // UNSURE
                  }
                }
                export class Comic extends Book {}  // UNSURE
                class Novel extends Book {
                  constructor() {  // SURE
                    super()  // UNSURE
                  }
                }
            """,
            "b.ts": "import { Book, Comic } from './a'\nnew Comic()  // UNSURE\nnew Book  // SURE\n"
            "let all: Set<Book>\n",
        },
    ),
    "a Ruby constructor": (
        "a.rb::Book.initialize",
        {
            "a.rb": """
                class Book
                  def initialize; end
                  def self.blank
                    new(0)  # UNSURE
                  end
                end
                class Comic < Book  # UNSURE
                end
            """,
            "b.rb": "Book.new  # UNSURE\nComic.new  # UNSURE\nBook.blank\nOther.new\n",
        },
    ),
    "a C++ constructor": (
        "a.cpp::Book.Book",
        {
            "a.h": "class Book {\n public:\n  Book(int x);\n};\n",
            "a.cpp": "Book::Book(int x) {}\n",
            "b.cpp": "void f(Book& a) {\n  Book b(1);  // UNSURE\n  make_unique<Book>(2);  // UNSURE\n}\n",
        },
    ),
    "a Kotlin property from Java": (
        "Cart.kt::Cart.coupon",
        {
            "Cart.kt": 'class Cart {\n    var coupon: String = ""\n}\n',
            "Ad.java": "class Ad { String getCoupon() {} }\n",
            "Till.java": """
                class Till {
                  void f(Cart cart, Ad ad) {
                    cart.setCoupon("a");  // UNSURE
                    run(Cart::getCoupon);  // UNSURE
                    ad.getCoupon();
                  }
                }
            """,
        },
    ),
    "a Java getter from Kotlin": (
        "Cart.java::Cart.getCoupon",
        {
            "Cart.java": "class Cart {\n  String coupon;\n  String getCoupon() {}\n}\n",
            "Till.kt": "fun f(cart: Cart, coupon: String) {\n    print(coupon)\n    print(cart.coupon)  // UNSURE\n}\n",
        },
    ),
    "a Kotlin function with a JVM name": (
        "A.kt::sum",
        {"A.kt": '@JvmName("sumAll")\nfun sum() {}\n', "B.java": "class B { int x = AKt.sumAll(); }  // UNSURE\n"},
    ),
    "a Lombok field": (
        "Cart.java::Cart.paid",
        {
            "Cart.java": "import lombok.Data;\n@Data class Cart {\n  boolean paid;\n}\n",
            "Till.java": """
                class Till {
                  void f(Cart cart) {
                    cart.isPaid();  // UNSURE
                    Cart.builder().paid(true);  // UNSURE
                  }
                }
            """,
        },
    ),
    "a Java record's component": (
        "Point.java::Point.x",
        {
            "Point.java": "record Point(int x) {}\n",
            "B.java": "class B { int f(Point p) { return p.x(); } }  // UNSURE\n",
        },
    ),
    "a C# record's property": (
        "Point.cs::Point.X",
        {"Point.cs": "record Point(int X);\n", "B.cs": "class B { int F(Point p) => p.X; }  // SURE\n"},
    ),
    "a Ruby setter": (
        "a.rb::Card.limit=",
        {
            "a.rb": "class Card\n  def limit=(x); end\nend\n",
            "b.rb": "card.limit = 1  # UNSURE\ncard.limit ||= 2  # UNSURE\n"
            "card.limit == 3\nCard.new(limit: 4)  # UNSURE\n",
        },
    ),
    "a Ruby attribute": (
        "a.rb::Card.owner",
        {
            "a.rb": "class Card\n  private attr_accessor :bank,\n    :owner\n"
            "  def f\n    @owner  # UNSURE\n  end\nend\n",
            "b.rb": "card.owner = 1  # UNSURE\n",
        },
    ),
    "a fixture with a name": (
        "conftest.py::make_db",
        {
            "conftest.py": "@pytest.fixture(name='db')\ndef make_db(): ...\n",
            "test_a.py": "def test_a(db):  # UNSURE\n    db.x()  # UNSURE\n",
        },
    ),
    "a mangled name": (
        "a.py::Safe.__code",
        {"a.py": "class Safe:\n    def __code(self): ...\n", "b.py": "safe._Safe__code()  # UNSURE\n"},
    ),
    "a Vue property": (
        "props.ts::Props.userName",
        {
            "props.ts": "export interface Props { userName: string }\n",
            "a.vue": '<template>\n<card :user-name="a" /><!-- UNSURE -->\n<card user-name-id="a" />\n</template>\n',
        },
    ),
}


@pytest.mark.parametrize("project", PROJECTS)
def test_other_spellings_are_uses(check_marks, project):
    check_marks(*PROJECTS[project])


def test_a_method_that_is_called_without_its_name_has_no_complete_answer(repo):
    repo.write(
        {
            "a.py": "class A:\n    def __enter__(self): ...\n    def enter(self): ...\n",
            "a.rs": "impl Add for A { fn add(self) {} }\nimpl B {\n    fn add(self) {}\n}\n",
            "a.kt": "class A {\n    operator fun plus(a: A) {}\n}\n",
            "a.rb": "class A\n  def <<(a); end\nend\n",
        }
    )
    targets = ("a.py::A.__enter__", "a.py::A.enter", "a.rs::A.add", "a.rs::B.add", "a.kt::A.plus", "a.rb::A.<<")
    complete = [target for target in targets if find_all(FindRequest([target], uses=True), cwd=repo.root).complete]
    assert complete == ["a.py::A.enter", "a.rs::B.add"]
    assert "without naming it" in find(FindRequest(targets[:1], uses=True), cwd=repo.root).text
