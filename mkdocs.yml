# `make docs` builds the manual into site/. Its paths are those of the repository: see docs/site/hooks.py.
site_name: p2psim
site_description: A simulator of peer-to-peer protocols, in Python
strict: true
use_directory_urls: false   # so that the pages also open from a folder
hooks: [docs/site/hooks.py]
watch: [README.md, CHANGELOG.md, results/reference]
extra_css: [docs/site/manual.css]

theme:
  name: material
  font: false               # nothing is fetched
  icon: {logo: material/graph}
  palette: {primary: blue grey, accent: blue}
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.highlight: {pygments_lang_class: true, extend_pygments_lang: [{name: output, lang: text}]}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3, slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}}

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
      - docs/tutorial-predictor.md
      - docs/measurements.md
      - docs/extending.md
  - The model:
      - docs/simulation.md
      - docs/latency.md
      - docs/bandwidth.md
      - docs/topologies.md
      - docs/prediction.md
      - docs/tomography.md
  - Reference:
      - docs/scenario.md
      - docs/handlers.md
      - docs/metrics.md
      - docs/results.md
      - docs/traces.md
      - docs/delay-files.md
  - Evidence:
      - docs/performance.md
      - results/reference/README.md
  - The project:
      - docs/architecture.md
      - CHANGELOG.md
