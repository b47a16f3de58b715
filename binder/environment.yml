channels:
  - conda-forge
dependencies:
  - python=3.12
  # Builds the lab extension in postBuild.
  - nodejs>=20.19,<21
  - git
  - pip
