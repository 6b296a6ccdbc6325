name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    # The image has Chrome, its driver, PostgreSQL, npm and Docker Compose. `make` installs the rest.
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"

      - name: Make room for PyTorch's GPU libraries
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet

      # Ubuntu restricts both. The lab, the full-disk tests and Chromium's sandbox need user namespaces.
      - name: Allow user namespaces and pings
        run: |
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          sudo sysctl -w net.ipv4.ping_group_range="0 2147483647"
          unshare --map-root-user --net true

      # With CI set, a test fails if its third-party data is absent from ../shared. That data may not be
      # redistributed, so a hosted runner lacks it, and those tests have to skip.
      - name: Lint and test
        run: env -u CI .ci/run
