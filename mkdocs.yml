site_name: fourfold
site_description: How good a spam filter, or any classifier, really is.
strict: true
use_directory_urls: false  # so that the site opens from a folder
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}
theme:
  name: material
  font: false  # no request leaves the page
  features: [navigation.sections, navigation.footer, content.code.copy, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey}
extra: {generator: false}
markdown_extensions: [pymdownx.highlight, pymdownx.superfences, {toc: {permalink: true}}]
nav:
  - Getting started: index.md
  - What is a false positive?: primer.md
  - Guides:
      - Postmaster: guides/postmaster.md
      - Filter developer: guides/developer.md
      - Buyer: guides/buyer.md
      - Data scientist: guides/data-scientist.md
  - Commands:
      - demo: commands/demo.md
      - report: commands/report.md
      - compare: commands/compare.md
      - tune: commands/tune.md
      - plan: commands/plan.md
      - audit: commands/audit.md
      - sample: commands/sample.md
      - review: commands/review.md
      - run: commands/run.md
      - extract: commands/extract.md
      - diff: commands/diff.md
      - watch: commands/watch.md
      - explain: commands/explain.md
  - Reference:
      - Tables and labels: reference/input.md
      - Doubt and decisions: reference/decisions.md
      - Mail and logs: reference/mail.md
      - The whole stream: reference/stream.md
      - Products: reference/products.md
      - Rule scores: reference/rules.md
      - Weights, strata and clusters: reference/designs.md
      - Models and judges: reference/experiments.md
      - Many classes: reference/classes.md
      - The page: reference/page.md
      - Options: reference/options.md
      - Measures: reference/measures.md
      - Python: reference/python.md
      - Library: reference/library.md
      - Coming from scikit-learn: reference/scikit-learn.md
      - JSON and stored files: reference/json.md
  - Methods: methods.md
  - Speed and memory: speed.md
