# Sends each commit's results to github-action-benchmark and to Bencher. Both read Google
# Benchmark's JSON as it is; keep the step of the one that you use.
name: Dashboards
on:
  push:
    branches: [main]
permissions:
  contents: write
jobs:
  publish:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with: {environment-name: tools, create-args: gcc=16 gxx=16 cmake=4.4}
      - run: micromamba run -n tools sh -c 'echo "$CONDA_PREFIX/bin"' >> "$GITHUB_PATH"
      - run: ./run build
      - run: build/kernels_bench --suite=quick --backends=native --benchmark_out=quick.json

      - uses: benchmark-action/github-action-benchmark@v1
        with:
          tool: googlecpp
          output-file-path: quick.json
          github-token: ${{ secrets.GITHUB_TOKEN }}
          auto-push: true

      - uses: bencherdev/bencher@main
      - run: bencher run --project "$PROJECT" --branch main --testbed github --adapter cpp_google --file quick.json
        env:
          PROJECT: ${{ vars.BENCHER_PROJECT }}
          BENCHER_API_TOKEN: ${{ secrets.BENCHER_API_TOKEN }}
