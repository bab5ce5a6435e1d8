# The default suite over four jobs, merged into one file and one page. The runners must have one
# model of CPU: merge refuses to mix machines.
name: Full suite
on: workflow_dispatch
permissions:
  contents: read
jobs:
  shard:
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        part: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with: {environment-name: tools, create-args: gcc=16 gxx=16 cmake=4.4}
      - run: micromamba run -n tools sh -c 'echo "$CONDA_PREFIX/bin"' >> "$GITHUB_PATH"
      - run: ./run build
      - run: build/kernels_bench --name=github --shard=${{ matrix.part }}/4 --benchmark_out=part-${{ matrix.part }}.json
      - uses: actions/upload-artifact@v4
        with:
          name: part-${{ matrix.part }}
          path: part-${{ matrix.part }}.json
  merge:
    needs: shard
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with: {environment-name: tools, create-args: gcc=16 gxx=16 cmake=4.4}
      - run: micromamba run -n tools sh -c 'echo "$CONDA_PREFIX/bin"' >> "$GITHUB_PATH"
      - run: ./run setup && cmake --preset default && cmake --build build --target kernels_report
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          build/kernels_report merge -o github.json part-*.json
          build/kernels_report html -o github.html github.json
      - uses: actions/upload-artifact@v4
        with:
          name: results
          path: github.*
