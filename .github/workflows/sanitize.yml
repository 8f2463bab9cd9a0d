name: Sanitizers and fuzzers

# They take too long for every push.
on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  run:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        target: [sanitize-address, sanitize-thread, fuzz]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: requirements-dev.txt
      - run: sudo apt-get update && sudo apt-get install -y libgtest-dev clang-16 libclang-rt-16-dev llvm-16
      # The sanitizers cannot place their shadow memory with more.
      - run: sudo sysctl vm.mmap_rnd_bits=28
      - run: make ${{ matrix.target }}
      - uses: actions/upload-artifact@v4
        if: failure() && matrix.target == 'fuzz'
        with:
          name: findings
          path: build/fuzz/*/findings
