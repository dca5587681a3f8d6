"""Files that hold credentials and nothing worth showing, known by name alone."""

_SETTINGS = frozenset({"", "json", "yml", "yaml", "toml", "ini", "cfg", "conf", "properties", "xml", "txt", "csv"})
_STEMS = frozenset(
    {"credentials", "secret", "secrets", "kubeconfig", "service-account-key", "service_account", "serviceaccountkey"}
    | {"application_default_credentials", "client_secret", "client_secrets"}
)
_NAMES = frozenset(
    {"_netrc", "service-account.json", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"}
    | {".my.cnf", ".dev.vars", "secring.gpg", "key.properties", "keystore.properties"}
)
_EXTENSIONS = frozenset(
    {"env", "envrc", "netrc", "pypirc", "npmrc", "pgpass", "htpasswd", "git-credentials", "dockercfg", "s3cfg", "boto"}
    | {"pem", "key", "p8", "p12", "pfx", "ppk", "jks", "keystore", "kdbx", "keytab", "ovpn"}
    | {"tfstate", "kubeconfig", "vault-token", "terraformrc", "secret", "secrets", "credentials"}
)
_IN_FOLDERS = ("/.kube/config", "/.docker/config.json", "/gh/hosts.yml")
_BACKUPS = frozenset({"bak", "backup", "old", "orig", "save", "swp", "local"})
_TEMPLATES = frozenset({"example", "examples", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema"})
_SOURCE = frozenset(
    {"py", "pyi", "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "go", "rs", "java", "kt", "swift", "cs", "rb"}
    | {"c", "h", "cc", "cpp", "hpp", "md", "rst", "html", "css", "vue", "pub"}
)


def is_credential_file(path: str) -> bool:
    """Whether the file at this repository-relative path must never be shown."""
    if path.rpartition(".")[2] in _SOURCE:
        return False
    path = path.lower().rstrip("~")
    name = path.rpartition("/")[2]
    parts = name.split(".")
    while parts[-1] in _BACKUPS and len(parts) > 1:
        name = name[: -len(parts.pop()) - 1]
    extension = parts[-1] if len(parts) > 1 else ""
    if extension in _SOURCE or not _TEMPLATES.isdisjoint(name.replace("-", ".").replace("_", ".").split(".")[1:]):
        return False
    return (
        extension in _EXTENSIONS
        or name in _NAMES
        or path == "auth.json"  # Composer's; deeper down, the name is usually a translation's
        or name.startswith((".env.", ".env-", ".env_", "client_secret_", "id_rsa_", "id_ecdsa_", "id_ed25519_"))
        or (extension in _SETTINGS and name.lstrip(".").partition(".")[0] in _STEMS)
        or name.endswith(("-credentials.json", "_credentials.json"))
        or f"/{path}".endswith(_IN_FOLDERS)
    )
