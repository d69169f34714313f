- id: gatelist-test
  name: gatelist test
  description: Runs the policy's own tests.
  entry: gatelist test
  language: python
  pass_filenames: false
  always_run: true
- id: gatelist-doctor
  name: gatelist doctor
  description: Fails on a mistake in the policy, or on wiring that fails open.
  entry: gatelist doctor --ci
  language: python
  pass_filenames: false
  always_run: true
- id: gatelist-diff
  name: gatelist diff
  description: Fails if what is staged widens access.
  entry: "gatelist diff HEAD :"
  language: python
  pass_filenames: false
  always_run: true
