"""Where the warehouses' answers differ from one another, for the same SQL. Settings are taken at their defaults."""

from typing import Literal

from msgspec import Struct, structs

_DAY = r"\d{4}-\d\d-\d\d"
_MOMENT = rf"{_DAY}([ T]\d\d:\d\d(:\d\d(\.\d{{1,6}})?)?)?"
Quotient = Literal["float", "decimal", "whole"]


class Semantics(Struct, frozen=True, kw_only=True):
    # Of two integers: a float, a decimal, or the whole part.
    integer_division: Quotient
    integer_average: Quotient
    # The places that a quotient of decimals is rounded to, as SQL over the operands' scales. Where it depends on more
    # than those, this is the least that it can be, and a quotient that needs more is not run.
    quotient_scale: str
    is_scale_exact: bool = True
    average_keeps_scale: bool = False  # Whether an average of decimals has only their places.
    window_average_scale: str = ""  # The least places of an average over a window, where they are fewer.
    caps_products: bool = False  # Whether a product of decimals keeps only twelve places.
    has_decimal_sums: bool = False  # Whether some sums of integers are decimals.
    fails_on_zero: bool = True  # Whether dividing by zero is an error, whatever the settings.
    truncates_to_integer: bool = False  # Or a cast rounds.
    rounds_floats_to_even: bool = False
    float_literals: bool = False  # Whether 1.5 is a float.
    trims_literals: bool = False  # Whether 1.0 and 1e2 are integers, which gives a quotient fewer places.
    wide_integers: bool = False  # Whether every integer type is the same wide one.
    plain_decimal: tuple[int, int] = (38, 0)  # The digits and places of a decimal with no sizes.
    prints_decimals: bool = True  # Whether a decimal as text has all the places of its type.
    timestamp_format: str | None = None  # As text. Empty for DuckDB's own way, and None if that is not known.
    timestamp_pattern: str = _MOMENT  # Texts that are read as DuckDB reads them.
    date_pattern: str = _MOMENT
    converts_text: bool = True  # Whether a number is taken where text belongs, and the reverse.
    orders_by_bytes: bool = True
    brackets_read_json: bool = False
    hides_json_null: bool = False  # Whether JSON's null, taken from text, is SQL's.
    ignores_trailing_blanks: bool = False

    keeps_dates: bool = True  # Whether a date stays one when it is truncated, or days are added.
    has_fixed_date_results: bool = False  # Whether each date function has one type of result instead.
    subtracts_dates: bool = False  # Whether one date less another is a number of days.
    counts_boundaries: bool = True  # Whether a difference in months counts their starts, or whole months.
    elapsed_timestamp_diff: bool = False  # Whether that of timestamps counts whole ones all the same.
    keeps_month_end: bool = False  # Whether `add_months` goes from a month's last day to another's.
    part_type: str = "bigint"
    sunday_weeks: Literal["never", "differences", "always"] = "never"
    day_of_week: str = "dayofweek({})"  # Sunday is 0 here.
    empty_list_is_text: bool = False  # Whether `listagg` of no rows is '', and `array_agg` is [], and not null.
    list_separator: str = ""
    missing_text_is_null: bool = False  # Or it is '', from `split_part` and `regexp_extract`.
    concat_skips_nulls: bool = False
    replaces_first_match: bool = False  # Or `regexp_replace` replaces every one.
    posix_patterns: bool = False  # Whether the longest alternative matches, and no quantifier is lazy.
    counts_none_as_null: bool = False  # Whether `count_if` may be null, where no row meets its condition.
    extremes_skip_nulls: bool = False  # Whether `max_by` may pass over a row whose value is null.
    skips_leap_day: bool = False  # Whether a year after 29 February may be in March.
    unfaithful: frozenset[str] = frozenset()  # By sqlglot's names: nodes that mean something else here.


_SPARK = Semantics(
    integer_division="float",
    integer_average="float",
    has_fixed_date_results=True,
    quotient_scale="6",
    is_scale_exact=False,
    fails_on_zero=False,
    truncates_to_integer=True,
    plain_decimal=(10, 0),
    timestamp_format="",
    counts_boundaries=False,
    day_of_week="(dayofweek({}) + 1)",
)
_POSTGRES = Semantics(
    integer_division="whole",
    integer_average="decimal",
    has_decimal_sums=True,
    rounds_floats_to_even=True,
    part_type="decimal(18,0)",
    quotient_scale="12",
    is_scale_exact=False,
    plain_decimal=(38, 12),
    keeps_dates=False,
    subtracts_dates=True,
    orders_by_bytes=False,
    concat_skips_nulls=True,
    replaces_first_match=True,
)
# By sqlglot's name for the dialect.
SEMANTICS = {
    "snowflake": Semantics(
        integer_division="decimal",
        integer_average="decimal",
        quotient_scale="greatest({left}, least({left} + 6, 12))",
        window_average_scale="{left} + 3",
        caps_products=True,
        trims_literals=True,
        posix_patterns=True,
        counts_none_as_null=True,
        wide_integers=True,
        timestamp_format="%Y-%m-%d %H:%M:%S.%g",
        subtracts_dates=True,
        empty_list_is_text=True,
        brackets_read_json=True,
        keeps_month_end=True,
    ),
    "bigquery": Semantics(
        integer_division="float",
        integer_average="float",
        list_separator=",",
        hides_json_null=True,
        extremes_skip_nulls=True,
        unfaithful=frozenset({"contains"}),  # `contains_substr` normalizes, and searches inside JSON and rows.
        elapsed_timestamp_diff=True,
        quotient_scale="9",
        is_scale_exact=False,  # Nine for NUMERIC, and more for BIGNUMERIC.
        float_literals=True,
        wide_integers=True,
        plain_decimal=(38, 9),
        prints_decimals=False,
        timestamp_pattern=rf"{_DAY}([ T]\d\d:\d\d:\d\d(\.\d{{1,6}})?(Z| UTC|\+00(:00)?)?)?",
        date_pattern=_DAY,
        converts_text=False,
        sunday_weeks="always",
        day_of_week="(dayofweek({}) + 1)",
    ),
    "spark": _SPARK,
    "databricks": _SPARK,
    "postgres": _POSTGRES,
    "redshift": structs.replace(
        _POSTGRES,
        quotient_scale="4",
        integer_average="whole",
        has_decimal_sums=False,
        part_type="bigint",
        plain_decimal=(18, 0),
        orders_by_bytes=True,
        sunday_weeks="differences",
        concat_skips_nulls=False,
        replaces_first_match=False,
        average_keeps_scale=True,
        keeps_month_end=True,
        ignores_trailing_blanks=True,
        posix_patterns=True,
        skips_leap_day=True,
        # Paths into SUPER ignore letter case, and a missing key has been both '' and null.
        unfaithful=frozenset({"parsejson", "jsonextractscalar"}),
    ),
    "trino": Semantics(
        integer_division="whole",
        integer_average="float",
        quotient_scale="greatest({left}, {right})",
        timestamp_format="%Y-%m-%d %H:%M:%S.%g",
        timestamp_pattern=rf"{_DAY}( \d\d:\d\d(:\d\d(\.\d{{1,3}})?)?)?",
        date_pattern=_DAY,
        converts_text=False,
        counts_boundaries=False,
        day_of_week="isodow({})",
        missing_text_is_null=True,
    ),
}
