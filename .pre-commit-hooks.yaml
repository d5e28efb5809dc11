- id: rllib-migrate-check
  name: rllib-migrate check
  description: Fail if code for RLlib's old API stack is left.
  entry: rllib-migrate check --force-exclude
  language: python
  files: &files (\.(py|ipynb|ya?ml|json)|requirements[^/]*\.txt|pyproject\.toml|setup\.cfg)$
  require_serial: true
- id: rllib-migrate
  name: rllib-migrate migrate
  description: Move code to RLlib's new API stack, with the files that must move with it.
  entry: rllib-migrate migrate --force-exclude --with-related
  language: python
  files: *files
  require_serial: true
