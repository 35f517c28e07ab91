"""Google credentials for each of a profile's login methods. Nothing is sent until a token is needed."""

# mypy: allow-untyped-calls

import json
from base64 import b64decode
from typing import Any

import google.auth
from google.auth import identity_pool, impersonated_credentials
from google.auth.exceptions import DefaultCredentialsError, RefreshError
from google.oauth2 import credentials as user
from google.oauth2 import service_account

from plait.diagnostics import error
from plait.files.text import read_text
from plait.warehouses.bigquery.profile import Profile, TokenEndpoint

GOOGLE_TOKEN_URI = "https://oauth2.googleapis.com/token"


def credentials(profile: Profile) -> Any:
    own, _ = _own_login(profile)
    if not profile.impersonate_service_account:
        return own
    return impersonated_credentials.Credentials(own, profile.impersonate_service_account, list(profile.scopes))


def own_project(profile: Profile) -> str:
    """The project that the login belongs to, for a profile that names none."""
    _, project = _own_login(profile)
    if not project:
        raise error("profile", "The bigquery target has no `project`, and its login names none.", hint="Add `project`.")
    return project


def _own_login(profile: Profile) -> tuple[Any, str | None]:
    if profile.method == "oauth":
        try:
            return google.auth.default(scopes=profile.scopes)
        except DefaultCredentialsError as problem:
            hint = "Run: gcloud auth application-default login"
            raise error("connection", f"There is no Google login to use. {problem}", hint=hint) from None
    if profile.method == "oauth-secrets":
        client = {"client_id": profile.client_id, "client_secret": profile.client_secret, "scopes": profile.scopes}
        uri = profile.token_uri or GOOGLE_TOKEN_URI
        return user.Credentials(profile.token, profile.refresh_token, token_uri=uri, **client), None
    if profile.token_endpoint and profile.method == "external-oauth-wif":
        return identity_pool.Credentials(
            audience=profile.workload_pool_provider_path,
            subject_token_type="urn:ietf:params:oauth:token-type:jwt",
            subject_token_supplier=_Entra(profile.token_endpoint),
            service_account_impersonation_url=profile.service_account_impersonation_url,
            scopes=profile.scopes,
        ), None
    account = _service_account(profile)
    return account, account.project_id


def _service_account(profile: Profile) -> Any:
    from_file = profile.method == "service-account"
    key: Any = read_text(str(profile.keyfile), str(profile.keyfile)) if from_file else profile.keyfile_json
    try:
        if isinstance(key, str):
            key = json.loads(key if key.lstrip().startswith("{") else b64decode(key))
        # An environment variable often holds the key's line ends as backslash and n.
        key = key | {"private_key": key["private_key"].replace("\\n", "\n")}
        return service_account.Credentials.from_service_account_info(key, scopes=profile.scopes)
    except (ValueError, TypeError, KeyError, AttributeError):
        # The library's own message may quote the key.
        message = f"`{'keyfile' if from_file else 'keyfile_json'}` does not hold a service account's key."
        hint = "It is the JSON that Google gives for a new key, with private_key, client_email and token_uri."
        raise error("profile", message, hint=hint) from None


class _Entra(identity_pool.SubjectTokenSupplier):
    """Asked only when Google's own token has run out, so it keeps nothing."""

    def __init__(self, endpoint: TokenEndpoint) -> None:
        self.endpoint = endpoint

    def get_subject_token(self, context: object, request: Any) -> str:
        headers = {"accept": "application/json", "content-type": "application/x-www-form-urlencoded"}
        answer = request(url=self.endpoint.request_url, method="POST", headers=headers, body=self.endpoint.request_data)
        try:
            return str(json.loads(answer.data)["access_token"])
        except (ValueError, KeyError):
            raise RefreshError(f"`token_endpoint` gave no access token (HTTP {answer.status}).") from None
