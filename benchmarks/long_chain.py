"""How near a build comes to the best possible time, on one long chain of models among many short ones.

    python benchmarks/long_chain.py [--links 6] [--short 72] [--threads 4]

Every model sleeps, so other work on the machine changes little. No order can end before the chain does, nor before
the threads have shared out all the sleep. Only the second build has earlier timings to go by.
"""

import argparse
import tempfile
from pathlib import Path

from plait import Project

LINK_MS, SHORT_MS = 2000, 500


def write_project(folder, links, short):
    def model(name, milliseconds, parent=None):
        source = f" from {{{{ ref('{parent}') }}}}" if parent else ""
        sql = f"{{{{ config(materialized='table') }}}} select sleep_ms({milliseconds}) is null as slept{source}"
        (folder / "models" / f"{name}.sql").write_text(sql)

    (folder / "models").mkdir()
    (folder / "dbt_project.yml").write_text("{name: chain, profile: chain}")
    (folder / "profiles.yml").write_text("chain: {target: dev, outputs: {dev: {type: duckdb, path: chain.duckdb}}}")
    # Neither the names nor the depths favour the slow chain: short models stand alone, or form longer ones.
    for number in range(short):
        follows = number < short // 2 and number % (links + 2)
        model(f"a_short_{number}", SHORT_MS, f"a_short_{number - 1}" if follows else None)
    for number in range(links):
        model(f"z_link_{number}", LINK_MS, f"z_link_{number - 1}" if number else None)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--links", type=int, default=6)
    parser.add_argument("--short", type=int, default=72)
    parser.add_argument("--threads", type=int, default=4)
    args = parser.parse_args()
    chain, short_chain = args.links * LINK_MS, min(args.short // 2, args.links + 2) * SHORT_MS
    best = max(chain, short_chain, (chain + args.short * SHORT_MS) / args.threads) / 1000
    with tempfile.TemporaryDirectory() as folder:
        write_project(Path(folder), args.links, args.short)
        for name in ("first", "second"):
            results = Project(folder, profiles_dir=folder, threads=args.threads).build()
            assert results.success, results.failures[0].message
            print(
                f"{name} build: {results.elapsed:.2f} s, {results.elapsed / best - 1:.1%} over the best, {best:.2f} s"
            )


if __name__ == "__main__":
    main()
