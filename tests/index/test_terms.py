import pytest

from agentpack_git.api import packs
from agentpack_git.index.terms import defined_names, terms


@pytest.mark.parametrize(
    "spellings",
    [
        ("parser", "parsing", "parsed", "parses"),
        ("validate", "validation", "validators"),
        ("flag_value", "flagValue", "FLAG_VALUES"),
        ("dependency", "dependencies"),
        ("Größe", "GRÖSSE", "Gro\u0308ße"),
        ("handler", "handle", "handling"),
        ("logger", "logging", "log"),
        ("register", "registered", "registers"),
        ("notificación", "notificaciones", "notificacion"),
        ("платёж", "платежи", "платежа"),
        ("новый", "новыи\u0306", "новые"),
        ("χρήστης", "χρήστες"),
        ("किताब", "किताबें"),
        ("المستخدم", "مُستخدم"),
        ("ログイン", "ﾛｸﾞｲﾝ", "ロク\u3099イン"),
    ],
)
def test_spellings_meet(spellings):
    assert len({tuple(terms(word)) for word in spellings}) == 1


def test_words_without_spaces_are_found_inside_a_sentence():
    assert set(terms("請求書")) < set(terms("この請求書を送る"))


@pytest.mark.parametrize(
    ("path", "code", "names"),
    [
        ("a.py", "LIMIT = 1\nclass A:\n    async def run(self):\n        x = call(1)\n", {"LIMIT", "A", "run"}),
        ("a.go", "func (c *Context) JSON(code int) {\n}\ntype Engine struct {}\n", {"JSON", "Engine"}),
        ("a.ts", "export const load = () => 1\nclass B {\n  async save(x: T): void {\n", {"load", "B", "save"}),
        ("A.java", "  public List<Pet> findAll(int page) {\n    return other(page);\n", {"findAll"}),
    ],
)
def test_defined_names(path, code, names):
    assert defined_names(path, code.encode()) == names


def test_tasks_in_other_languages_find_other_forms_of_their_words(repo):
    comments = {
        "die Rechnungen stimmen nicht": "Erstellt eine Rechnung",
        "użytkownikowi brakuje dostępu": "Lista użytkowników",
        "le notifiche sono doppie": "Invia una notifica",
        "les paiements échouent": "Annule un paiement e\u0301choue\u0301",
        "заказы теряются": "Сохраняет заказ",
    }
    repo.commit("Start", {f"m{n}.py": f"def f():\n    pass  # {text}\n" for n, text in enumerate(comments.values())})
    for number, task in enumerate(comments):
        assert packs.pack(task, cwd=repo.root).record.files[0].path == f"m{number}.py"
