site_name: schedlab
site_description: A discrete-event cluster simulator for scheduling research
use_directory_urls: false
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
theme:
  name: material
  font: false
  features: [navigation.tabs, content.code.copy]
plugins: [search]
markdown_extensions: [pymdownx.highlight, pymdownx.superfences, toc]
nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How to:
      - For research:
          - writing-a-policy.md
          - sweeps.md
          - statistics.md
          - paper.md
          - plots.md
          - failures.md
          - energy.md
          - gpu.md
          - workflows.md
          - extending.md
          - learning.md
          - processes.md
      - For a site:
          - logs.md
          - sites.md
          - what-if.md
          - forecast.md
          - convert.md
      - teaching.md
      - check.md
      - upgrading.md
  - Explanation:
      - glossary.md
      - model.md
      - energy-model.md
      - Policies: [policies.md, slurm.md, pbs.md, pj.md, estimation.md, hpc-pack.md, hive.md]
      - validation.md
      - references.md
      - performance.md
      - architecture.md
  - Reference:
      - settings.md
      - reference/settings.md
      - reference/commands.md
      - reference/options.md
      - reference/python.md
      - workloads.md
      - other-logs.md
      - results.md
      - view.md
