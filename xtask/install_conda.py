"""install_conda.py PREFIX PACKAGE...: installs from conda-forge where there is no micromamba."""

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def main(prefix: str, packages: list[str]) -> None:
    records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], sys.argv[2:]))
