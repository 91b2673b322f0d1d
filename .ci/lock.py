"""Print an environment's packages as an environment file: `ITS_PYTHON .ci/lock.py ITS_FILE`."""
import json
import re
import subprocess
import sys
from pathlib import Path


def main() -> None:
    records = [json.loads(path.read_bytes()) for path in Path(sys.prefix).glob("conda-meta/*.json")]
    listed = json.loads(subprocess.check_output([sys.executable, "-s", "-m", "pip", "list", "--verbose",
                                                 "--format=json"]))
    described = (re.search(r"/site-packages/([^/-]+)-[^/]+-info(/|$)", name)
                 for record in records for name in record["files"])
    from_conda = {match.group(1).lower() for match in described if match}
    # The wheel of cntk-gpu 2.7.post2 calls itself 2.7, which is another wheel.
    asked = dict(re.findall(r"([\w-]+)==(\S+)", Path(sys.argv[1]).read_text()))
    print("# Every package, exactly. Written by `make lock` from the file beside it.")
    print("channels:\n  - conda-forge\ndependencies:")
    for record in sorted(records, key=lambda record: record["name"]):
        if not record["name"].startswith("__"):
            print("  - {name}={version}={build}".format(**record))
    print("  - pip:")
    for package in listed:
        if package["installer"] == "pip" and package["name"].lower().replace("-", "_") not in from_conda:
            print(f"      - {package['name']}=={asked.get(package['name'], package['version'])}")


if __name__ == "__main__":
    main()
