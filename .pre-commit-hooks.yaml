- id: premerge
  name: premerge check
  description: Refuses a commit that breaks a name, a module or a call, or that adds a secret.
  entry: premerge check staged
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]

- id: premerge-push
  name: premerge check
  description: Refuses a push of a branch that cannot be merged into its base.
  entry: premerge check
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-push]
