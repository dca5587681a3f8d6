"""Fake secrets are built from parts, so that scanners leave this file alone."""

import base64
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentpack_git.redact import MASK, is_credential_file, redact, redact_lines

NOISE = "q7Zr2LmX9vB4" + "tK8wN3pD6sF1" + "hJ5yC0gA7eU2"
HEX = "9f2c41d7" + "be803a56" * 4
WEAK = "hunter" + "2"
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
_ENCODED = base64.b64encode(random.Random(0).randbytes(48 * 20 + 5)).decode()
BODY = ["k" + _ENCODED[at + 1 : at + 64] for at in range(0, len(_ENCODED), 64)]
KEY = [BEGIN, *BODY, END]
MASKED_KEY = [BEGIN, *[MASK] * len(BODY), END]

TOKENS = [
    "AKIA" + "Q7ZR2LMX" * 2,
    "ghp_" + NOISE,
    "github_pat_" + NOISE + "_" + NOISE,
    "glpat-" + NOISE[:20],
    "xoxb-" + "1234567890-" + NOISE[:24],
    "sk_live_" + NOISE[:24],
    "sk-" + NOISE + NOISE[:12],
    "sk-proj-" + NOISE,
    "sk-ant-" + "api03-" + NOISE + "-_" + NOISE,
    "AIza" + NOISE[:35],
    "ya29." + NOISE,
    "npm_" + NOISE,
    "pypi-" + "AgEIcHlwaS5vcmc" + NOISE,
    "hf_" + NOISE[:34],
    "SG." + NOISE[:22] + "." + NOISE,
    "eyJ" + "hbGciOiJIUzI1NiJ9." + "eyJ" + "zdWIiOiIxIn0." + NOISE,
]
PASSWORD_PLACES = [
    'password = "§"',
    "self.db_password: str = '§'",
    'const dbPassword = "§";',
    'var password string = "§"',
    'apiKey := "§"',
    "'password' => '§',",
    'connect(user="bob", passwd="§")',
    'config["SECRET_KEY"] = b"§"',
    'source.setPassword("§");',
    "define('DB_PASSWORD', '§');",
    '#define WIFI_PASSWORD "§"',
    '{"user": "bob", "client_secret": "§", "port": 1}',
    r'body="{\"password\":\"§\"}"',
    "  password: §",
    "+  password: §  # the database",
    "password: |\n  §\nuser: bob",
    "- name: DB_PASSWORD\n  value: §",
    "password = §",
    "spring.datasource.password=§",
    "<password>§</password>",
    "<password><![CDATA[§]]></password>",
    "requirepass §",
    '<add key="ApiKey" value="§"/>',
    "export PGPASSWORD=§ && psql",
    "ENV DB_PASSWORD §",
    "      - PW=${DB_PASSWORD:-§}",
    "run --password=§ --verbose",
    "run --password § --verbose",
    "mysql -u root -p§ shop",
    "curl -u bob:§ localhost",
    "INFO login user=bob password=§ took=3ms",
    "postgres://bob:§@db.internal:5432/shop",
    "redis://:§@cache",
    "bob:§@tcp(db:3306)/shop",
    "Server=db;Uid=bob;Pwd=§;Encrypt=true",
    "GET /login?user=bob&password=§&next=1",
    'get(url, auth=("admin", "§"))',
    "'auth' => [$user, '§'],",
    'request.SetBasicAuth("bob", "§")',
    'smtp.login(sender, "§")',
    'new NetworkCredential("bob", "§");',
    'DriverManager.getConnection(url, "bob", "§");',
    "jwt.sign({ id: 1 }, '§')",
    "const key = process.env.JWT_SECRET || '§'",
    "CREATE ROLE bob WITH PASSWORD '§';",
    "CREATE USER bob IDENTIFIED BY '§';",
    'İİİ 日本語 \ud800 password="§"',
]
WRAPPED_PLACES = [
    'db_password = (\n    "§"\n)',
    'SECRET_KEY: str = (  # noqa\r\n    b"§"\r\n)',
    'db_password = \\\n    "§"',
    'const dbPassword =\n  "§";',
    '+const dbPassword =\n+  "§";',
    '3:const dbPassword =\n4-  "§";',
    'const API_KEY: &str =\n    "§";',
    '{\n  "client_secret":\n    "§"\n}',
    "'password' =>\n    '§',",
    "const key =\n  process.env.JWT_SECRET ||\n  '§';",
    'source.setPassword(\n    "§");',
    'os.getenv(\n    "DB_PASSWORD",\n    "§",\n)',
    'password = """\n§\n"""',
    "db:\n  api_key:\n    §\n  port: 1",
    "password: >-\n  §\n  §\nuser: bob",
    "<password>\n  §\n</password>",
    "<key>Password</key>\n<string>§</string>",
    '<add key="ApiKey"\n     value="§"/>',
    '{\n  "name": "DB_PASSWORD",\n  "value": "§"\n}',
    'secret = (\n    "§"\n    "§"\n)',
    'String password = "§" +\n    "§";',
    'String password = "§"\n    + "§";',
    ' secret = (\n-    "§"\n+    "§"\n )',
    'var secret = []byte("§")',
]
TOKEN_PLACES = [
    'token = "§"',
    "token: §",
    "STRIPE_KEY=§",
    "aws_secret_access_key = §",
    "//registry.npmjs.org/:_authToken=§",
    "Authorization: Basic §",
    "curl -H 'Authorization: token §' localhost",
    'headers = {"Authorization": "Bearer §"}',
    'request.Header.Set("X-Api-Key", "§")',
    "https://§@git.internal/shop.git",
    "https://hooks.slack.com/services/§",
]
CODE = [
    'password = request.form["password"]',
    "password = getpass()",
    "password = other",
    'if not password:\n    "nothing2do"',
    'class Secret:\n    """Holds2things."""',
    "case token:\n  break",
    "PASSWORD=\nHOST=db1.internal",
    "secret:\n  secretName: tls2024",
    "secrets:\n  - db_password",
    "password:\n  - hunter2fixture",
    '"password":\n  "minLength": 12',
    "password:\n    The one that was set at login.",
    "secret:\n\t./generate2.sh",
    "password = (\n    read_password2()\n)",
    "password = b64decode(k8s_v1[x2])",
    "    password: Option<MyStr>,",
    "    API_KEY: SecretStr",
    "  authToken: accessKeyV1orV2,",
    '"Authorization" => "Basic #{Base64.encode64("a:b")}"',
    'WRONG_PASSWORD = "Try again"',
    'API_KEY = "Please configure it first"',
    'errors.password = "Too short"',
    *(f'password = "{form}"' for form in ("${a}-${b}", "%(pw)s", "{{ v1_k8s_s3 }}", "$(cat f)", "sk-...", "<%= pw %>")),
    "password: str",
    "password: Optional[str] = None",
    "    password: string;",
    "token: str",
    "token = next(tokens)",
    'token = "identifier"',
    'TOKEN_TYPE = "identifier"',
    'PASSWORD_FIELD = "pw_input"',
    'API_KEY = "x-api-key"',
    "self.password = password",
    "connect(user=user, password=pw)",
    "    password=settings.DB_PASSWORD,",
    "    password=pw",
    "{ password: input, token: token2 }",
    "secret_key: &'a [u8; 32],",
    "password: ${DB_PASSWORD}",
    "password: ${K8S_S3_V1}",
    "DB_PASSWORD=$DB_PASSWORD",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    'password = "<your password>"',
    'api_key = "YOUR_API_KEY"',
    'password = ""',
    '"password": "Enter your password"',
    'log("password=" + password + " for " + user)',
    'type = hidden ? "password" : "textarea"',
    'fields = ("password", "email")',
    'url = f"postgres://{user}:{password}@{host}/db"',
    "https://user:password@host/path and http://localhost:8080/@vite/client",
    'headers["Authorization"] = f"Bearer {token}"',
    "Pass the --password option to set it.",
    "max_tokens = 8000",
    *(f'"password": "{label}"' for label in ("密码", "كلمة المرور", "Hasło", "Salasana:", "mot de passe", "8文字以上")),
    "  password: Wachtwoord",
    "login.password=Kennwort",
    '"forgotPassword": "vergeten"',
    *(f"password: '{rule}'" for rule in ("nullable|string|max:255", "min:12", "^(?=.*[0-9]).{8,}$", "isStrong|trim")),
    *(f"password: '{name}'" for name in ("#user-pw", "input[type=password]", "fa-key", "current-password")),
    *(f"accessToken: '{name}'" for name in ("api/v2/token", "session.expired", "auth:renew")),
    "arn:aws:secretsmanager:eu-west-1:111122223333:secret:Db-a1B2c3",
    "auth: ['jwt', 'session']",
    'login(user, "/dashboard")',
    '/* The old "requirepass" directive */',
    'CLIENT_SECRET = "client_secret"',
    'authorization = "Authorization"',
    "header(bearerToken: credential.accessToken).value",
    "authenticate(username:password:persistence:)",
    " *     password: string|null,",
    '"pbkdf2-password": "1.2.1",',
    "Culture=neutral, PublicKeyToken=b77a5c561934e089",
    "PWD=/home/bob/project",
    "ghp_" + "x" * 36,
    "task-" + NOISE,
    f"commit {HEX}",
    f'"integrity": "sha512-{_ENCODED[:86]}=="',
    f'"js-tokens": "^4.0.0", checksum = "{HEX}"',
    f'if text.startswith("{BEGIN}"):\n    return parse(text)\nelse:\n    fail()',
    f'header = "{BEGIN}"\nfooter = "{END}"',
    "\n".join(["-----BEGIN CERTIFICATE-----", *BODY, "-----END CERTIFICATE-----"]),
]


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:7])
def test_provider_tokens_are_masked_anywhere(token):
    for place in ["§", "see § there", 'f("§")', r"a\n§\n", "q%3D§&"]:
        assert redact(place.replace("§", token)) == place.replace("§", MASK)


@pytest.mark.parametrize("place", PASSWORD_PLACES, ids=ascii)
def test_only_the_password_is_masked(place):
    for secret in [WEAK, NOISE, "Tr0ub4dor" + "!3", "!" + NOISE, "DpnEUjMu" + "jtPmyPIm"]:
        assert redact(place.replace("§", secret)) == place.replace("§", MASK)


@pytest.mark.parametrize("place", WRAPPED_PLACES, ids=ascii)
def test_a_value_is_masked_on_the_line_after_its_name(place):
    for secret in [WEAK, NOISE, "Tr0ub4dor" + "!3"]:
        text = place.replace("§", secret)
        assert redact(text) == place.replace("§", MASK)
        lines = text.split("\n")
        assert secret not in "".join(redact_lines(lines, at, at + 1)[0] for at in range(len(lines)))


@pytest.mark.parametrize("place", ["SECRET_KEY = '§'", "SECRET_KEY=§", "  password: §  # prod", "token:\n  §"])
@pytest.mark.parametrize(
    "signs", ["$(", "${", "%(", "%d-", "{{", "#{", "{a}", "...", "***", "(", ")", "[", "<", ";", ","]
)
def test_a_generated_value_is_masked_whatever_signs_it_holds(place, signs):
    for secret in [signs + NOISE[:20], NOISE[:2] + signs + NOISE[2:20], NOISE[:20].lower() + signs + "z"]:
        assert redact(place.replace("§", secret)) == place.replace("§", MASK)


@pytest.mark.parametrize("place", TOKEN_PLACES)
def test_random_values_are_masked_under_vaguer_names(place):
    for secret in [NOISE, HEX, NOISE * 20]:
        if len(secret) < 200 or "://" not in place:
            assert redact(place.replace("§", secret)) == place.replace("§", MASK)


@pytest.mark.parametrize("place", ['password = "§"', "DB_PASSWORD=§", "  password: §", "db.password=§", "a://b:§@c"])
def test_a_plain_word_is_masked_where_it_cannot_be_code(place):
    for secret in ["sword" + "fish", "super" + "secret"]:
        assert redact(place.replace("§", secret)) == place.replace("§", MASK)


@pytest.mark.parametrize(
    "secret",
    [
        *["correct-horse-battery", "my-super-secret-key", "Sommer2024", "Grüße123!", "p@ss.w0rd"],
        *["Swordfish", "Correct Horse Battery", "my dog has 3 legs", "pa$(word", "<hunter2", "50%(off", "^sunny$"],
    ],
)
def test_a_chosen_password_is_not_taken_for_a_label_or_a_name(secret):
    assert redact(f'password = "{secret}"') == f'password = "{MASK}"'


@pytest.mark.parametrize("place", ['secret = "§"', "SECRET=§", "amqp://bob:§@queue/jobs"])
def test_base64_is_not_taken_for_a_path(place):
    assert redact(place.replace("§", f"/{NOISE}/+=")) == place.replace("§", MASK)


@pytest.mark.parametrize("code", CODE, ids=lambda code: code[:40])
def test_code_stays_verbatim(code):
    assert redact(code) == code


@pytest.mark.parametrize("form", ["{}", "+{}", "-{}", "    {}\r", '  "{}\\n" +', "# {}", "12:00:01 INFO app: {}"])
def test_a_private_key_is_masked_within_whatever_frames_its_lines(form):
    def framed(lines):
        return "\n".join(["before = 1", *map(form.format, lines), "after = 2"])

    assert redact(framed(KEY)) == framed(MASKED_KEY)


@pytest.mark.parametrize("separator", ["\\n", "\\\\n", "\\r\\n", " "])
def test_a_private_key_on_one_line_is_masked(separator):
    assert redact(f'load("{separator.join(KEY)}")') == f'load("{separator.join(MASKED_KEY)}")'


@pytest.mark.parametrize("part", [slice(0, 5), slice(-5, None)])
def test_a_private_key_that_is_cut_off_is_masked(part):
    assert redact("\n".join(["a = b", *KEY[part], "c = d"])) == "\n".join(["a = b", *MASKED_KEY[part], "c = d"])


def test_an_encrypted_key_keeps_its_headers():
    headers = [BEGIN, "Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,00FF", ""]
    assert redact_lines(headers + KEY[1:], 0, 99) == headers + MASKED_KEY[1:]


@pytest.mark.parametrize("ending", ["", "\n"])
def test_every_window_of_lines_agrees_with_the_whole(ending):
    lines = [line + ending for line in ["x = 1", *KEY, "- name: PASSWORD", f"  value: {WEAK}"]]
    masked = [line + ending for line in ["x = 1", *MASKED_KEY, "- name: PASSWORD", f"  value: {MASK}"]]
    for start in range(len(lines) + 1):
        for stop in (start, start + 1, start + 4, -1):
            assert redact_lines(lines, start, stop) == masked[start:stop]


def test_a_window_reads_only_its_neighbourhood():
    lines = [None] * 50 + ["x = 1"] * 50 + [None] * 50
    assert redact_lines(lines, 70, 72) == ["x = 1"] * 2


FRAGMENTS = [*TOKENS[:3], *KEY[:3], END, MASK, WEAK, NOISE, "password", "token", "Bearer ", "a://b:", "@c", "--"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*FRAGMENTS, *"\n\r \"'=:,;\\<>+İ"]) | st.text(max_size=3), max_size=30).map("".join))
def test_masking_keeps_the_lines_and_is_idempotent(text):
    masked = redact(text)
    assert masked.count("\n") == text.count("\n")
    assert redact(masked) == masked


@pytest.mark.parametrize(
    "path",
    [
        *[".env", "app/.ENV.local", ".env.production", "prod.env", ".env.bak", ".env~", "home/.ssh/id_rsa", "a.PEM"],
        *["tls/server.key", "server.key.old", "a.p12", ".netrc", ".pypirc", ".npmrc", ".git-credentials"],
        *[".aws/credentials", "credentials.json", "config/secrets.yml", "secrets.prod.yaml", ".secrets.toml"],
        *["terraform.tfstate", "terraform.tfstate.backup", "kubeconfig", ".kube/config", ".docker/config.json"],
    ],
)
def test_credential_files(path):
    assert is_credential_file(path)


@pytest.mark.parametrize(
    "path",
    [
        *[".env.example", ".env.local.sample", ".ENV.Template", "secrets.example.yml", "id_rsa.pub", "ID_RSA.PUB"],
        *["credentials.py", "secrets.go", "env.ts", ".env.d.ts", "secrets.php", "docs/secrets.md", "bin/env", "key"],
        *["secrets/README", "locales/en/auth.json", "config", "package.json", "", ".", "old"],
    ],
)
def test_ordinary_files(path):
    assert not is_credential_file(path)
