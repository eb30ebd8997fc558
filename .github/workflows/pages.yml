name: pages

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions: {}

concurrency: pages

env:
  UCX_TLS: self,sm,tcp # MPICH's UCX can abort on the runners' network card

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write # for the branch that Colab and Binder open
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: python -m pip install --constraint constraints.txt --editable ".[book,pdf,mpi,numba]"
      - name: Build the site
        run: >-
          python -m gradbook build --out site --pdf --slides
          ${EDITION:+--edition edition.toml}
        env:
          EDITION: ${{ hashFiles('edition.toml') }} # empty if there is none
      - name: Push the notebooks
        run: bash scripts/push_notebooks.sh site
      - uses: actions/upload-pages-artifact@v3
        with:
          path: site

  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4
