"""dbt-bigquery's profile keys."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from plait.diagnostics import error
from plait.warehouses.profile import key_file, read_profile

Count = Annotated[int, Meta(ge=0)]
ALIASES = {
    "project": "database",
    "dataset": "schema",
    "retries": "job_retries",
    "timeout_seconds": "job_execution_timeout_seconds",
    "dataproc_region": "compute_region",
}
# By login method, its needs. Any one of a need's keys meets it.
NEEDS = {
    "oauth-secrets": (("token", "refresh_token"),),
    "service-account": (("keyfile",),),
    "service-account-json": (("keyfile_json",),),
    "external-oauth-wif": (("token_endpoint",), ("workload_pool_provider_path",)),
}
PRIVATE = ("keyfile", "keyfile_json", "token", "refresh_token", "client_secret", "token_endpoint", "scopes")


class TokenEndpoint(Struct):
    type: Literal["entra"]
    request_url: str
    request_data: str


class Profile(Struct, kw_only=True):
    method: Literal["oauth", "oauth-secrets", "service-account", "service-account-json", "external-oauth-wif"]
    schema: str
    database: str = ""
    execution_project: str = ""
    quota_project: str | None = None
    location: str | None = None
    api_endpoint: str | None = None
    priority: Literal["interactive", "batch"] | None = None
    maximum_bytes_billed: Count | None = None
    reservation: str | None = None
    job_retries: Count = 1
    job_retry_deadline_seconds: Count | None = None
    job_creation_timeout_seconds: Count | None = None
    job_execution_timeout_seconds: Count | None = None
    job_link_info_level_log: bool = False

    impersonate_service_account: str | None = None
    keyfile: str | None = None
    keyfile_json: dict[str, Any] | str | None = None
    token: str | None = None
    refresh_token: str | None = None
    client_id: str | None = None
    client_secret: str | None = None
    token_uri: str | None = None
    workload_pool_provider_path: str | None = None
    service_account_impersonation_url: str | None = None
    token_endpoint: TokenEndpoint | None = None
    scopes: tuple[str, ...] = tuple(
        f"https://www.googleapis.com/auth/{name}" for name in ("bigquery", "cloud-platform", "drive", "userinfo.email")
    )

    # For Python models, which Plait refuses on BigQuery. Templates may still read them.
    compute_region: str | None = None
    dataproc_cluster_name: str | None = None
    dataproc_batch: dict[str, Any] | None = None
    gcs_bucket: str | None = None
    submission_method: str | None = None


def read(output: dict[str, Any], project_folder: str) -> Profile:
    profile = read_profile(output, Profile, ALIASES)
    for keys in NEEDS.get(profile.method, ()):
        if not any(getattr(profile, key) for key in keys):
            raise error("profile", f"The method `{profile.method}` needs `{'` or `'.join(keys)}`.")
    profile.keyfile = key_file(profile.keyfile, project_folder)
    return profile
