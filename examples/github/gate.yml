# Fails a pull request that makes a kernel clearly slower. Both builds run in one process, so a
# shared runner's drift cancels.
name: Performance gate
on: pull_request
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
        with: {environment-name: tools, create-args: gcc=16 gxx=16 cmake=4.4}
      - run: micromamba run -n tools sh -c 'echo "$CONDA_PREFIX/bin"' >> "$GITHUB_PATH"
      - run: ./run gate "$BASE" --fail_slower=3 --benchmark_out=gate.json
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
      - if: always()
        run: build/kernels_report table --value=speedup --format=markdown gate.json >> "$GITHUB_STEP_SUMMARY"
