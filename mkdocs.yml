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
  - Start:
      - Tutorial: index.md
      - Which call do I need?: which.md
      - Glossary: glossary.md
  - Examples:
      - Fraud triage: guides/fraud.md
      - A clinical rule-out: guides/rule-out.md
      - Routing between language models: guides/routing.md
      - Document fields and moderation: guides/documents.md
      - After deployment: guides/after-deployment.md
  - Choose a rule:
      - Goals: goals.md
      - Gates, many classes and cascades: gates.md
      - Segments: segments.md
      - Short lists: shortlists.md
      - Ensembles: ensembles.md
      - scikit-learn: sklearn.md
      - Curves and plots: curves.md
      - Reading files: files.md
      - Naming a column: columns.md
      - Large data: large-data.md
  - Prove it:
      - Methods and honest estimates: methods.md
      - Certificates: guarantees.md
      - Choosing the rows to label: labelling.md
      - The report: report.md
      - Bounds for ensembles: bounds.md
  - Ship it:
      - Serving a rule: serving.md
      - SQL: guides/sql.md
      - Applying a rule to a file: apply.md
  - Run it:
      - The queue and the audit: queue.md
      - Monitoring: monitoring.md
      - Upgrading: upgrading.md
  - Reference:
      - Python: reference.md
      - Goals: reference/goals.md
      - Refusals: reference/refusals.md
      - Kinds of rule: reference/kinds.md
      - Methods and segments: reference/methods.md
      - Certificates: reference/certificates.md
      - The queue and the log: reference/operations.md
      - The estimators: reference/sklearn.md
      - Curves: reference/curves.md
      - The report: reference/report.md
      - File formats: reference/formats.md
      - Writing files: reference/writing.md
      - Large data: reference/large-data.md
      - The rule file: rule-format.md
      - Dependencies: reference/dependencies.md
      - Architecture: architecture.md
  - Evidence:
      - Speed of a fit: benchmarks.md
      - Other libraries: evidence/peers.md
      - Methods and intervals: evidence/methods.md
      - Certificates: evidence/certificates.md
      - Why the certificates hold: evidence/proofs.md
      - Chosen labels: evidence/labelling.md
      - The queue, logs and alarms: evidence/operations.md
      - Gates, classes, cascades and ensembles: evidence/kinds.md
      - Segments: evidence/segments.md
      - Short lists: evidence/shortlists.md
      - Bounds for ensembles: evidence/bounds.md
      - The report's saving: evidence/report.md
      - Files, large data and curves: evidence/files.md
      - The mathematics: mathematics.md
      - Pietraszek 2005: papers/pietraszek.md
      - Friedel 2005: papers/friedel.md
      - What covers each result: papers/coverage.md
      - The real data: data.md
