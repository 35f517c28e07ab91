"""Each way to log in, against a stand-in for the other side. None of these has met Google's or Snowflake's servers."""

import json
import threading
import urllib.request
from base64 import b64encode, urlsafe_b64decode
from types import SimpleNamespace
from urllib.parse import parse_qs

import pytest
from engines.relay import Message
from engines.watching import plait, with_profile

from plait.diagnostics import PlaitError
from plait.warehouses import find_engine

serialization = pytest.importorskip("cryptography.hazmat.primitives.serialization")
on_snowflake = pytest.mark.xdist_group("snowflake")
NOWHERE = "http://127.0.0.1:9"  # The stand-in transport opens no socket.


@pytest.fixture(scope="module")
def key():
    from cryptography.hazmat.primitives.asymmetric import rsa

    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def written(key, encoding="PEM", passphrase=None):
    lock = serialization.BestAvailableEncryption(passphrase) if passphrase else serialization.NoEncryption()
    data = key.private_bytes(getattr(serialization.Encoding, encoding), serialization.PrivateFormat.PKCS8, lock)
    return (data if encoding == "PEM" else b64encode(data)).decode()


def claims(token):
    return json.loads(urlsafe_b64decode(token.split(".")[1] + "=="))


def google_login(folder, **keys):
    """The access token that a profile ends up with, and the address and body of each request made for it."""
    pytest.importorskip("google.cloud.bigquery")
    asked = []

    def transport(url, method="GET", body=None, **_):
        asked.append((url, body.decode() if isinstance(body, bytes) else body))
        token = f"token{len(asked)}"
        answer = {"access_token": token, "expires_in": 3600, "accessToken": token, "expireTime": "2100-01-01T00:00:00Z"}
        return SimpleNamespace(status=200, data=json.dumps(answer).encode(), headers={})

    output = {"type": "bigquery", "dataset": "main", "api_endpoint": NOWHERE} | keys
    warehouse = find_engine("bigquery").open(output, str(folder))
    warehouse.credentials.refresh(transport)
    return warehouse, asked


@pytest.fixture
def account(key):
    names = {"type": "service_account", "project_id": "from-key", "client_email": "robot@example.com"}
    return names | {"private_key": written(key), "token_uri": f"{NOWHERE}/token"}


@pytest.mark.parametrize("form", ["file", "mapping", "escaped", "text", "base64", "default"])
def test_a_service_account(account, form, tmp_path, monkeypatch):
    (tmp_path / "key.json").write_text(json.dumps(account))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "key.json"))
    inline = {
        "mapping": account,
        "escaped": account | {"private_key": account["private_key"].replace("\n", "\\n")},
        "text": json.dumps(account),
        "base64": b64encode(json.dumps(account).encode()).decode(),
    }
    others = {"file": {"method": "service-account", "keyfile": "key.json"}, "default": {"method": "oauth"}}
    keys = others.get(form) or {"method": "service-account-json", "keyfile_json": inline[form]}
    warehouse, [(url, body)] = google_login(tmp_path, **keys)
    assert (url, claims(parse_qs(body)["assertion"][0])["iss"]) == (account["token_uri"], "robot@example.com")
    assert (warehouse.credentials.token, warehouse.profile.database) == ("token1", "from-key")


def test_a_refresh_token_and_impersonation(tmp_path):
    secrets = {"refresh_token": "refresh", "client_id": "id", "client_secret": "secret", "token_uri": NOWHERE}
    warehouse, asked = google_login(
        tmp_path, method="oauth-secrets", project="shop", impersonate_service_account="robot@example.com", **secrets
    )
    assert parse_qs(asked[0][1])["refresh_token"] == ["refresh"]
    assert asked[1][0].endswith("/robot@example.com:generateAccessToken") and warehouse.credentials.token == "token2"


def test_workload_identity_federation(tmp_path):
    endpoint = {"type": "entra", "request_url": NOWHERE, "request_data": "client_id=id"}
    pool = "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/pool/providers/entra"
    warehouse, asked = google_login(
        tmp_path, method="external-oauth-wif", project="shop", token_endpoint=endpoint, workload_pool_provider_path=pool
    )
    assert asked[0] == (NOWHERE, "client_id=id") and parse_qs(asked[1][1])["subject_token"] == ["token1"]
    assert warehouse.credentials.token == "token2"


def test_a_broken_key_is_named_and_never_shown(account, tmp_path):
    with pytest.raises(PlaitError, match="does not hold a service account's key") as caught:
        google_login(tmp_path, method="service-account-json", keyfile_json=account | {"private_key": "hidden"})
    assert "hidden" not in str(caught.value)


@pytest.mark.parametrize(
    "output",
    [
        {"type": "bigquery", "method": "oauth-secrets", "project": "p", "dataset": "d", "refresh_token": "hidden"},
        {"type": "snowflake", "account": "a", "database": "p", "schema": "d", "password": "hidden", "token": "hidden"},
    ],
    ids=lambda output: output["type"],
)
def test_templates_see_no_secret_and_parsing_loads_no_client(project, output):
    project.output = output
    with_profile(project)
    project.write({"models/a.sql": "{{ config(meta={'target': tojson(target)}) }} select 1"})
    imported = project.run("parse", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "plait.warehouses" in imported and "google.cloud" not in imported and "snowflake.connector" not in imported
    seen = json.loads(project.artifact("manifest")["nodes"]["model.shop.a"]["meta"]["target"])
    assert seen["database"] == "p" and "hidden" not in str(seen)


def snowflake_login(sandbox, **keys):
    with_profile(sandbox, **{"password": None} | keys)
    assert list(plait(sandbox).query("select 1")) == [(1,)]
    return next(request.data["data"] for request in sandbox.relay.requests if "login-request" in request.path)


@on_snowflake
def test_a_password_or_a_key_pair(snowflake_project, key):
    assert snowflake_login(snowflake_project, password=1234)["PASSWORD"] == "1234"
    snowflake_project.write({"key.p8": written(key, passphrase=b"open")})
    for keys in (
        {"private_key_path": "key.p8", "private_key_passphrase": "open"},
        {"private_key": written(key).replace("\n", "\\n")},
        {"private_key": written(key, "DER")},
    ):
        login = snowflake_login(snowflake_project, **keys)
        assert (login["AUTHENTICATOR"], claims(login["TOKEN"])["sub"]) == ("SNOWFLAKE_JWT", "FAKE.TESTER")
    with pytest.raises(PlaitError, match="private_key_passphrase"):
        snowflake_login(snowflake_project, private_key_path="key.p8", private_key_passphrase="wrong")


@on_snowflake
def test_oauth(snowflake_project):
    relay = snowflake_project.relay
    assert snowflake_login(snowflake_project, authenticator="oauth", token="access")["TOKEN"] == "access"
    relay.rule(lambda request: Message({"access_token": "fresh"}) if request.path == "/oauth/token-request" else None)
    client = {"oauth_client_id": "id", "oauth_client_secret": "se+cret/="}
    assert snowflake_login(snowflake_project, authenticator="oauth", token="refresh", **client)["TOKEN"] == "fresh"
    assert parse_qs(relay.requests[0].body.decode()) == {
        "grant_type": ["refresh_token"],
        "refresh_token": ["refresh"],
        "client_id": ["id"],
        "client_secret": ["se+cret/="],
    }
    with pytest.raises(PlaitError, match="needs an `authenticator`"):
        snowflake_login(snowflake_project, token="access")


@on_snowflake
@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"authenticator": "jwt", "token": "signed"}, {"AUTHENTICATOR": "OAUTH", "TOKEN": "signed"}),
        (
            {"authenticator": "programmatic_access_token", "token": "pat"},
            {"AUTHENTICATOR": "PROGRAMMATIC_ACCESS_TOKEN", "TOKEN": "pat"},
        ),
        ({"authenticator": "username_password_mfa", "password": "word"}, {"PASSWORD": "word"}),
    ],
)
def test_the_logins_that_the_connector_makes(snowflake_project, keys, expected):
    assert expected.items() <= snowflake_login(snowflake_project, **keys).items()


@on_snowflake
def test_a_browser(snowflake_project, monkeypatch):
    @snowflake_project.relay.rule
    def send_to_the_provider(request):
        if "authenticator-request" not in request.path:
            return None
        url = f"http://127.0.0.1:{request.data['data']['BROWSER_MODE_REDIRECT_PORT']}/?token=signed"
        return Message({"success": True, "data": {"ssoUrl": url, "proofKey": "proof"}})

    def browser(url, *_, **__):
        threading.Thread(target=lambda: urllib.request.urlopen(url, timeout=10).close(), daemon=True).start()
        return True

    monkeypatch.setattr("webbrowser.open_new", browser)
    monkeypatch.setattr("webbrowser.open", browser)
    monkeypatch.setenv("SF_AUTH_SOCKET_ADDR", "127.0.0.1")
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring")
    login = snowflake_login(snowflake_project, authenticator="externalbrowser")
    assert (login["AUTHENTICATOR"], login["TOKEN"], login["PROOF_KEY"]) == ("EXTERNALBROWSER", "signed", "proof")


@on_snowflake
def test_a_refused_login_is_tried_once(snowflake_project):
    refusal = Message({"success": False, "code": "390100", "message": "Incorrect username or password", "data": {}})
    snowflake_project.relay.rule(lambda request: refusal if "login-request" in request.path else None)
    with pytest.raises(PlaitError, match=r"Cannot connect to the Snowflake account fake: .*Incorrect username"):
        snowflake_login(snowflake_project, password="wrong", connect_retries=3)
    assert len(snowflake_project.relay.requests) == 1
