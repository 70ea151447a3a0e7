name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    container:
      image: python:3.11-bookworm
      options: --cap-add SYS_ADMIN  # For the tests in a network namespace and on a full disk.
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
