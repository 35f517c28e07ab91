"""Plait's own version, and the dbt Core version whose behaviour it follows."""

__version__ = "0.4.0"
DBT_VERSION = "1.12.6"
# Orchestrators look for dbt's `installed:` line.
VERSION_TEXT = f"plait {__version__}\nCompatible with dbt Core:\n  - installed: {DBT_VERSION}"
