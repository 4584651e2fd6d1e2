site_name: abstain
site_description: "Turn any model's scores into the best three-way rule: negative, abstain, positive."
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            filters: ["!^_"]
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
nav:
  - Tutorial: index.md
  - Guides:
      - Fraud triage: guides/fraud.md
      - Routing between language models: guides/routing.md
      - After deployment: guides/after-deployment.md
      - A clinical rule-out: guides/rule-out.md
      - SQL: guides/sql.md
  - Fitting:
      - Goals: goals.md
      - Methods and honest estimates: methods.md
      - Segments: segments.md
      - Guarantees: guarantees.md
      - Choosing the rows to label: labelling.md
      - Gates, many classes and cascades: gates.md
      - Ensembles: ensembles.md
      - Goals in detail: reference/goals.md
      - Gates, cascades and ensembles in detail: reference/kinds.md
      - scikit-learn: sklearn.md
      - Short lists: shortlists.md
      - Ensemble bounds: bounds.md
  - Seeing trade-offs:
      - Curves and plots: curves.md
      - Methods and segments in detail: reference/methods.md
      - Curves in detail: reference/curves.md
      - The report: report.md
      - The report in detail: reference/report.md
  - Data:
      - Reading files: files.md
      - Naming a column: columns.md
      - Applying a rule to a file: apply.md
      - Serving a rule: serving.md
      - Large data: large-data.md
      - File formats: reference/formats.md
      - Large data in detail: reference/large-data.md
      - Dependencies: reference/dependencies.md
      - The rule file: rule-format.md
      - Real data for the examples: data.md
  - Running a rule:
      - The queue and the audit: queue.md
      - Monitoring: monitoring.md
      - The queue and the log: reference/operations.md
      - The estimators: reference/sklearn.md
  - Evidence:
      - The report's saving: evidence/report.md
      - The queue, logs and alarms: evidence/operations.md
      - The mathematics: mathematics.md
      - Gates, classes, cascades and ensembles: evidence/kinds.md
      - Chosen labels: evidence/labelling.md
      - Methods and intervals: evidence/methods.md
      - Segments measured: evidence/segments.md
      - Benchmarks: benchmarks.md
      - Files, large data and curves: evidence/files.md
      - Short lists: evidence/shortlists.md
      - Ensemble bounds: evidence/bounds.md
      - Other libraries: evidence/peers.md
      - Pietraszek 2005: papers/pietraszek.md
      - Friedel 2005: papers/friedel.md
      - What covers each result: papers/coverage.md
  - Reference: reference.md
  - Architecture: architecture.md
