# `make docs` builds the manual into site/. Its paths are those of the repository: see docs/site/hooks.py.
site_name: p2psim
site_description: A simulator of peer-to-peer protocols, in Python
strict: true
use_directory_urls: false   # so that the pages also open from a folder
hooks: [docs/site/hooks.py]
watch: [README.md, CHANGELOG.md, results/reference]
extra_css: [docs/site/manual.css]

theme:
  name: readthedocs         # comes with MkDocs, fonts included
  highlightjs: false        # which would be fetched. Pygments colours the code instead.
  navigation_depth: 2

markdown_extensions:
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.highlight: {noclasses: true, extend_pygments_lang: [{name: output, lang: text}]}
  - pymdownx.superfences
  - toc: {permalink: "#", slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Overview: README.md
  - Guides:
      - docs/getting-started.md
      - docs/coming-from.md
      - docs/tutorial-protocol.md
      - docs/studies.md
      - docs/measuring.md
      - docs/inspecting.md
      - docs/sweeps.md
      - docs/figures.md
      - docs/tutorial-predictor.md
      - docs/infer.md
  - "Reference: interfaces":
      - docs/scenario.md
      - docs/metrics.md
      - docs/extending.md
      - docs/handlers.md
      - docs/processes.md
      - docs/python.md
  - "Reference: the model":
      - docs/simulation.md
      - docs/latency.md
      - docs/bandwidth.md
      - docs/topologies.md
      - docs/kademlia.md
      - docs/gossipsub.md
      - docs/storage.md
      - docs/prediction.md
      - docs/tomography.md
  - "Reference: files":
      - docs/traces.md
      - docs/delay-files.md
      - docs/results.md
  - What we measured:
      - docs/validation.md
      - docs/performance.md
      - results/reference/README.md
  - The project:
      - docs/architecture.md
      - CHANGELOG.md
