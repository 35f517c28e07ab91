"""dbt-snowflake's profile keys."""

from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import asdict

from plait.diagnostics import PlaitError, error
from plait.warehouses.profile import key_file, read_profile

PRIVATE = ("password", "private_key", "private_key_path", "private_key_passphrase", "token", "oauth_client_secret")
TOKEN_LOGINS = ("oauth", "jwt", "programmatic_access_token")
IDENTITY_PROVIDERS = ("AWS", "AZURE", "GCP", "OIDC")


class Profile(Struct, kw_only=True):
    account: str
    database: str
    schema: str
    user: str | None = None
    warehouse: str | None = None
    role: str | None = None
    query_tag: str | None = None

    authenticator: str | None = None
    password: str | int | None = None
    private_key: str | None = None
    private_key_path: str | None = None
    private_key_passphrase: str | int | None = None
    token: str | None = None
    oauth_client_id: str | None = None
    oauth_client_secret: str | None = None
    workload_identity_provider: str | None = None
    workload_identity_entra_resource: str | None = None

    host: str | None = None
    port: Annotated[int, Meta(ge=0, le=65535)] | None = None
    protocol: str | None = None
    proxy_host: str | None = None
    proxy_port: int | None = None
    insecure_mode: bool = False
    s3_stage_vpce_dns_name: str | None = None
    platform_detection_timeout_seconds: float = 0.0
    client_session_keep_alive: bool = False
    reuse_connections: bool | None = None
    connect_retries: Annotated[int, Meta(ge=0)] = 1
    connect_timeout: Annotated[int, Meta(ge=0)] | None = None  # The pause between two tries.
    retry_on_database_errors: bool = False
    retry_all: bool = False

    @property
    def login(self) -> str:
        return (self.authenticator or "").lower()


def read(output: dict[str, Any], project_folder: str) -> Profile:
    profile = read_profile(output, Profile)
    # The account is part of a host name.
    profile.account = profile.account.replace("_", "-")
    profile.private_key_path = key_file(profile.private_key_path, project_folder)
    if profile.reuse_connections is None:
        profile.reuse_connections = not profile.client_session_keep_alive
    return profile


def check_login(profile: Profile) -> None:
    """Only a connection needs these, so a project can be parsed with a profile that has no login."""
    provider = (profile.workload_identity_provider or "").upper()
    has_login = profile.login or profile.password or profile.private_key or profile.private_key_path
    if profile.token and not has_login:
        raise _invalid("needs an `authenticator`, such as oauth, for its `token`")
    if profile.private_key and profile.private_key_path:
        raise _invalid("sets both `private_key` and `private_key_path`")
    if profile.login in TOKEN_LOGINS and not profile.token:
        raise _invalid(f"needs a `token` for the authenticator {profile.login}")
    if profile.login == "oauth" and bool(profile.oauth_client_id) != bool(profile.oauth_client_secret):
        raise _invalid("needs both `oauth_client_id` and `oauth_client_secret`, or neither")
    if profile.login == "workload_identity" and provider != "AZURE" and profile.workload_identity_entra_resource:
        raise _invalid("sets `workload_identity_entra_resource` for a provider that is not AZURE")
    if profile.login == "workload_identity" and provider not in IDENTITY_PROVIDERS:
        raise _invalid(f"needs a `workload_identity_provider`, one of {', '.join(IDENTITY_PROVIDERS)}")


def _invalid(complaint: str) -> PlaitError:
    return error("profile", f"The snowflake target in profiles.yml {complaint}.")


def describe_target(output: dict[str, Any], project_folder: str) -> dict[str, Any]:
    return {key: value for key, value in asdict(read(output, project_folder)).items() if key not in PRIVATE}
